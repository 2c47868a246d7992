#include "engine/motion/shift_search.hpp"

#include <algorithm>

#include "engine/axis/find_axis.hpp"
#include "engine/plan/add_shifts.hpp"
#include "filters/geometry/angles.hpp"
#include "filters/motion/centroids.hpp"
#include "filters/motion/row_profiles.hpp"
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
  double restraint = 0;  // The share of their distance from the likely shifts that each round takes back.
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
    given_ = rolled(shifts_of(session_.scan(), settings_), -settings_.roll_deg);
    const bool is_fresh = given_.empty();
    given_.resize(session_.scan().projections);
    std::vector<std::vector<Shift>> starts{given_, chained_.balanced.empty() ? chained_.sudden : chained_.balanced,
                                           chained_.jumps, chained_.all};
    const Gauge gauge(plan_.angles_deg, settings_.tilt_deg);
    for (std::vector<Shift>& start : std::span(starts).subspan(1)) gauge.remove(start);
    likely_ = chained_.shows_sample && is_fresh ? starts[1] : starts[0];
    const double center = first_center(likely_);
    const Estimate still{starts[0], center};
    if (!chained_.shows_sample) return answer(still, "neighbouring projections have nothing in common");

    Estimate best = search(starts, center, 0);
    if (best.shifts.empty()) return answer(still, "the projections' values are too large");
    const MatchSpec finest = plan_.spec_at(plan_.levels.back(), best.center);
    // What passes outside the view can lead the matching far astray. Shifts that are held back then end elsewhere.
    if (!finest.is_whole && settings_.tilt_deg == 0) {
      const Estimate held = search(starts, center, 0.1);
      if (const Shift apart = rms_of(difference(best.shifts, held.shifts)); std::max(apart.column, apart.row) > 0.4)
        return answer({held.shifts, first_center(held.shifts)}, "too much of the sample lies outside the view");
    }
    if (finest.is_whole && finest.detector.axis.is_level() && chained_.shows_height &&
        CoveredArc::of(plan_.angles_deg).length_deg < 175)
      follow_row_profiles(best.shifts);
    if (best.last_step > 0.03) return answer(best, "they still change from round to round");
    const Shift size = rms_of(best.shifts);
    if (is_fresh && std::max(size.column, size.row) > 0.3 * plan_.levels.back().pixel.column &&
        best.misfit > refine({given_, best.center}, plan_.levels.back(), INFINITY).misfit)
      return answer(best, "the projections agree no better with them than without");
    return answer(best, "");
  }

 private:
  ChainedShifts chain_neighbours() {
    const PyramidLevel& level = plan_.levels.front();
    Arena arena(session_.machine(), &session_.backend());
    const View<const float> views = pyramid_.views_at(level, arena);
    const std::vector<float> means =
        pyramid_.block_means(plan_.shape_at(plan_.levels.back()).rows, level.block_columns, arena);
    const View<const float> profiles = dense_view(means.data(), {views.shape.planes, 1, views.shape.columns});
    plan_.only_grazes = rim_share_of(profiles) < 0.25;
    const MatchSpec spec = plan_.spec_at(level, *plan_.settings.center);
    const auto centroids = spec.is_whole && !spec.joins_half_turns ? centroids_of(profiles) : std::vector<double>();
    ChainedShifts chained = NeighbourChain(arena, views.shape, plan_.angles_deg).run(views, centroids);
    for (std::vector<Shift>* shifts : {&chained.all, &chained.jumps, &chained.sudden, &chained.balanced})
      *shifts = scaled(*shifts, level.pixel);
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

  // The best start at the coarsest level goes on through the others.
  Estimate search(const std::vector<std::vector<Shift>>& starts, double center, double restraint) const {
    Estimate best;
    for (const std::vector<Shift>& start : starts)
      if (Estimate tried = refine({start, center, restraint}, plan_.levels.front(), 0.005);
          tried.misfit < 0.98 * best.misfit)
        best = std::move(tried);
    for (const PyramidLevel& level : std::span(plan_.levels).subspan(plan_.levels.size() > 1 ? 1 : 0))
      if (!best.shifts.empty()) best = refine(best, level, &level == &plan_.levels.back() ? 0.001 : 0.003);
    return best;
  }

  // With a missing wedge the model is poor, and slow vertical errors hide in it.
  void follow_row_profiles(std::vector<Shift>& shifts) const {
    const PyramidLevel& level = plan_.levels.back();
    Arena arena(session_.machine(), &session_.backend());
    const std::vector<float> means = pyramid_.block_means(1, plan_.shape_at(level).columns, arena);
    std::vector<double> rows(shifts.size());
    std::ranges::transform(shifts, rows.begin(), [&](const Shift& shift) { return shift.row / level.pixel.row; });
    if (const auto found =
            align_row_profiles(dense_view(means.data(), {std::ssize(rows), plan_.shape_at(level).rows, 1}), rows))
      for (std::size_t k = 0; k < shifts.size(); ++k) shifts[k].row = (*found)[k] * level.pixel.row;
  }

  // Until the steps are below `enough` of the level's pixels.
  Estimate refine(Estimate estimate, const PyramidLevel& level, double enough) const {
    constexpr int most_rounds = 24;
    const Gauge gauge(plan_.angles_deg, settings_.tilt_deg);
    std::vector<Shift> shifts = scaled(estimate.shifts, {1 / level.pixel.column, 1 / level.pixel.row});
    const std::vector<Shift> likely = scaled(likely_, {1 / level.pixel.column, 1 / level.pixel.row});
    MatchSpec spec = plan_.spec_at(level, estimate.center);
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
      add_times(found.steps, -estimate.restraint, difference(shifts, likely));
      gauge.remove_sample_move(found.steps);
      const Shift step = rms_of(found.steps);
      estimate.misfit = found.misfit;
      estimate.last_step = std::max(step.column, step.row);
      if (std::isinf(enough)) break;
      const std::vector<Shift> next = stepper.next(shifts, found.steps);
      const Shift moved = rms_of(difference(next, shifts));
      calm = std::hypot(moved.column, moved.row) < 3 * enough ? calm + 1 : 0;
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
  std::vector<Shift> given_;
  std::vector<Shift> likely_;  // Before any matching.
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
