#include "engine/motion/shift_search.hpp"

#include <algorithm>
#include <cstdio>

#include "engine/axis/find_axis.hpp"
#include "engine/plan/add_shifts.hpp"
#include "filters/motion/shift_series.hpp"

namespace hst {
namespace {

// A round of a tilted volume or a cone costs tens of times as much as one of plain tomography.
Index columns_to_afford(const Job& volume, Index most) {
  return volume.chain.output().axis.is_level() ? most : most / 2;
}

// From the upright views' directions to the detector's, or back with the roll negated.
std::vector<Shift> rolled(std::vector<Shift> shifts, double roll_deg) {
  const Direction roll = Direction::at(roll_deg);
  for (Shift& shift : shifts)
    shift = {shift.column * roll.cos - shift.row * roll.sin, shift.column * roll.sin + shift.row * roll.cos};
  return shifts;
}

// Shifts here are along the upright views, in raw pixels.
struct Estimate {
  std::vector<Shift> shifts;
  double center = 0;
  double misfit = INFINITY, last_step = INFINITY;  // The step is in the level's pixels.
};

class ShiftSearch {
 public:
  ShiftSearch(ScanSession& session, const ShiftQuestion& question, const Job& volume)
      : session_(session),
        question_(question),
        settings_(question.settings),
        plan_(volume, settings_, question.findings, columns_to_afford(volume, question.most_columns), session.aside()),
        pyramid_(session, plan_),
        chained_(chain_neighbours()) {}

  ShiftAnswer run() {
    const std::vector<Shift> given = rolled(shifts_of(session_.scan(), settings_), -settings_.roll_deg);
    std::vector<std::vector<Shift>> starts{given, chained_.jumps, chained_.all};
    starts[0].resize(session_.scan().projections);
    const Gauge gauge(plan_.angles_deg, settings_.tilt_deg);
    for (std::vector<Shift>& start : std::span(starts).subspan(1)) gauge.remove(start);
    const double center = first_center(chained_.shows_sample && given.empty() ? starts[1] : starts[0]);
    const Estimate still{starts[0], center};
    if (!chained_.shows_sample) return answer(still, "neighbouring projections have nothing in common");

    Estimate best;
    for (const std::vector<Shift>& start : starts)
      if (Estimate tried = refine({start, center}, plan_.levels.front(), 0.005); tried.misfit < 0.98 * best.misfit)
        best = std::move(tried);
    if (best.shifts.empty()) return answer(still, "the projections' values are too large");
    for (const PyramidLevel& level : std::span(plan_.levels).subspan(plan_.levels.size() > 1 ? 1 : 0))
      best = refine(best, level, &level == &plan_.levels.back() ? 0.001 : 0.003);

    if (best.last_step > 0.03) return answer(best, "they still change from round to round");
    const Shift size = rms_of(best.shifts);
    if (given.empty() && std::max(size.column, size.row) > 0.3 * plan_.levels.back().pixel.column &&
        best.misfit > refine({starts[0], best.center}, plan_.levels.back(), INFINITY).misfit)
      return answer(best, "the projections agree no better with them than without");
    return answer(best, "");
  }

 private:
  ChainedShifts chain_neighbours() const {
    const PyramidLevel& level = plan_.levels.front();
    Arena arena(session_.machine(), &session_.backend());
    const View<const float> views = pyramid_.views_at(level, arena);
    ChainedShifts chained = NeighbourChain(arena, views.shape, plan_.angles_deg).run(views);
    chained.all = scaled(chained.all, level.pixel);
    chained.jumps = scaled(chained.jumps, level.pixel);
    return chained;
  }

  // Near enough for the matching, which takes the rest as a shift of all projections.
  double first_center(const std::vector<Shift>& start) {
    const ScanInfo& scan = session_.scan();
    Settings trial = settings_;
    trial.align.clear();
    trial.shifts = as_setting(rolled(start, settings_.roll_deg), scan, question_.stored_projections);
    if (needs_search(scan, trial))
      trial = find_axis(session_, search_trial(scan, trial, question_.findings), trial, {});
    if (trial.rotation != settings_.rotation) plan_.angles_deg = angles_of(scan.angles_deg, 0, trial);
    settings_.rotation = trial.rotation;
    return trial.center.value();
  }

  // Until the steps are below `enough` of the level's pixels.
  Estimate refine(Estimate estimate, const PyramidLevel& level, double enough) const {
    constexpr int most_rounds = 24;
    const Gauge gauge(plan_.angles_deg, settings_.tilt_deg);
    std::vector<Shift> shifts = scaled(estimate.shifts, {1 / level.pixel.column, 1 / level.pixel.row});
    MatchSpec spec = plan_.spec_at(level, estimate.center);
    const SampleLook& look = question_.findings.look.value();
    const bool left_is_far = 2 * estimate.center > static_cast<double>(session_.scan().columns);
    spec.is_whole = spec.joins_half_turns ? !(left_is_far ? look.passes_left : look.passes_right)
                                          : !look.passes_left && !look.passes_right;
    spec.is_positive = spec.is_whole && !look.has_negative_values && settings_.tilt_deg == 0;
    spec.moves_rows = chained_.shows_height;
    // All starts are judged on the same pixels.
    spec.reach = largest_of(&level == &plan_.levels.front()
                                ? scaled(chained_.jumps, {1 / level.pixel.column, 1 / level.pixel.row})
                                : shifts);

    Arena arena(session_.machine(), &session_.backend());
    const View<const float> views = pyramid_.views_at(level, arena);
    const ProjectionMatch match(arena, spec);
    ShiftStepper stepper;
    for (int round = 0, calm = 0; round < most_rounds && calm < 2; ++round) {
      session_.observer().throw_if_stopped();
      MatchRound found = match.run(views, shifts);
      gauge.remove_sample_move(found.steps);
      const Shift step = rms_of(found.steps);
      estimate.misfit = found.misfit;
      estimate.last_step = std::max(step.column, step.row);
      if (std::isinf(enough)) break;
      const std::vector<Shift> next = stepper.next(shifts, found.steps);
      double moved = 0;
      for (std::size_t k = 0; k < next.size(); ++k)
        moved += std::pow(next[k].column - shifts[k].column, 2) + std::pow(next[k].row - shifts[k].row, 2);
      calm = std::sqrt(moved / static_cast<double>(next.size())) < 3 * enough ? calm + 1 : 0;
      if (getenv("DBG"))
        fprintf(stderr, "level %g round %d step %.4f %.4f moved %.4f misfit %g whole %d rows %d c %.2f\n",
                level.pixel.column, round, step.column, step.row, std::sqrt(moved / next.size()), found.misfit,
                spec.is_whole, spec.moves_rows, estimate.center);
      shifts = next;
    }
    estimate.shifts = scaled(shifts, level.pixel);
    estimate.center += gauge.remove(estimate.shifts);
    return estimate;
  }

  ShiftAnswer answer(const Estimate& estimate, std::string doubt) const {
    ShiftAnswer made{settings_, rolled(estimate.shifts, settings_.roll_deg), std::move(doubt),
                     plan_.is_cut_short ? plan_.settings.bin : 0};
    made.settings.center = estimate.center;
    return made;
  }

  ScanSession& session_;
  const ShiftQuestion& question_;
  Settings settings_;
  PyramidPlan plan_;
  ViewPyramid pyramid_;
  ChainedShifts chained_;
};

}  // namespace

ShiftAnswer match_projections(ScanSession& session, const ShiftQuestion& question) {
  return ShiftSearch(session, question, search_trial(session.scan(), question.settings, question.findings)).run();
}

Footprint plan_least_match(const Job& volume, const Settings& settings, const Kept& kept) {
  const PyramidPlan plan(volume, settings, {}, 1, kept);
  plan_passes(plan.job, {kept.reference_rows, kept.cached_rows, kept.machine.less(plan.held)});
  return plan.held;
}

Shifts as_setting(std::span<const Shift> shifts, const ScanInfo& scan, Index stored_projections) {
  const auto rounded = [](double shift, Index size) {
    return std::round(clamped(shift, 1.0 - static_cast<double>(size), size - 1.0) * 1000) / 1000 + 0.0;
  };
  Shifts setting{std::vector<Shift>(stored_projections)};
  for (Index k = 0; k < scan.projections; ++k)
    setting.values[scan.number_of(k)] = {rounded(shifts[k].column, scan.columns), rounded(shifts[k].row, scan.rows)};
  return setting;
}

}  // namespace hst
