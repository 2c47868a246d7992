#include "engine/motion/view_pyramid.hpp"

#include "engine/axis/axis_search.hpp"
#include "engine/devices/shortage.hpp"
#include "filters/motion/match_ops.hpp"
#include "filters/stages/upright.hpp"

namespace hst {
namespace {

constexpr Index coarsest_columns = 80;

struct RowCollector final : Inspector {
  Look bind(const Shape& /*largest*/, Arena& arena) override {
    return [this, backend = arena.backend()](View<const float> sinograms, Range rows) {
      backend->map({CopyValues{views.transposed().planes(rows), sinograms}});
    };
  }

  View<float> views;
};

// The matching has the shifts to itself, and an axis that stands upright.
Job views_job(const Job& volume, Settings settings, const Findings& findings) {
  settings.shifts.reset();
  settings.hardening.reset();
  Chain chain = make_cleaning(volume.scan, settings, findings.flats);
  if (settings.roll_deg != 0) chain.add(std::make_shared<UprightTurn>(chain.output(), chain.output().rows, false));
  const Detector detector = chain.output();
  return {.scan = volume.scan,
          .flat_average = volume.flat_average,
          .projections = volume.projections,
          .chain = std::move(chain),
          .method = std::make_shared<Sinograms>(volume.scan.projections, detector.columns),
          .slices = {0, detector.rows, 1},
          .inspector = std::make_shared<RowCollector>(),
          .has_sink = false};
}

// Slices of a level beam may be as thick as they like, so a low detector keeps its rows.
std::vector<PyramidLevel> levels_of(const Detector& finest, Index bin) {
  std::vector<PyramidLevel> levels;
  for (Index block = 1; levels.empty() || finest.columns * 2 / block > coarsest_columns; block *= 2) {
    const Index rows = finest.axis.is_level() ? std::clamp<Index>(finest.rows / 16, 1, block) : block;
    if (rows > finest.rows) break;
    levels.insert(levels.begin(), {rows, block, {static_cast<double>(block * bin), static_cast<double>(rows * bin)}});
  }
  return levels;
}

}  // namespace

PyramidPlan::PyramidPlan(const Job& volume, const Settings& given, const Findings& findings, Index most_columns,
                         const Kept& kept)
    : settings(given),
      job(volume),
      angles_deg(volume.scan.angles_deg),
      center_is_given_(given.center.has_value()),
      look_(findings.look) {
  const ScanInfo& scan = volume.scan;
  settings.center = volume.chain.detectors().front().axis.center;
  const Index coarsest = std::clamp<Index>(ceil_div(scan.columns, coarsest_columns), 1, std::min<Index>(scan.rows, 64));
  settings.bin = std::min(std::max(ceil_div(scan.columns, most_columns), given.bin), coarsest);
  for (;; settings.bin = std::min(2 * settings.bin, coarsest), is_cut_short = true) {
    job = views_job(volume, settings, findings);
    levels = levels_of(job.chain.output(), settings.bin);
    const Footprint needed = count(kept);
    if (kept.machine.fits(needed)) return;
    if (settings.bin == coarsest) require_room(kept.machine, needed, scan.name + ": finding the shifts");
  }
}

Footprint PyramidPlan::count(const Kept& kept) {
  Arena counter(kept.machine);
  counter.take<float>(shape_at(levels.back()).size());
  held = counter.footprint();
  const References references(counter, job.scan, job.chain.input(), kept.reference_rows);
  // The centre may yet be found anywhere, and the slices grow as it nears an edge.
  MatchSpec spec = spec_at(levels.back(), center_is_given_ ? *settings.center : 0);
  if (look_ && (look_->passes_left || look_->passes_right)) spec.is_whole = false;
  const ProjectionMatch match(counter, spec);
  return counter.footprint();
}

Shape PyramidPlan::shape_at(const PyramidLevel& level) const {
  const Detector& finest = job.chain.output();
  return {job.scan.projections, finest.rows / level.block_rows, finest.columns / level.block_columns};
}

MatchSpec PyramidPlan::spec_at(const PyramidLevel& level, double center) const {
  const Shape shape = shape_at(level);
  Axis axis = job.chain.output().axis;
  axis.center += (center - *settings.center) / static_cast<double>(settings.bin);
  axis.center = clamped(binned_position(axis.center, level.block_columns), 1.0, shape.columns - 2.0);
  axis.center_row = axis.is_level() ? (shape.rows - 1) / 2.0 : binned_position(axis.center_row, level.block_rows);
  axis.vergence *= static_cast<double>(level.block_columns);
  const bool is_half = settings.half_acquisition == HalfAcquisition::automatic
                           ? axis.tilt_deg == 0 && is_far_off_middle(center, job.scan.columns)
                           : joins_half_turns(settings.half_acquisition);
  // Rays leave the volume through its ends too, unless it is as deep as they reach.
  const Direction tilt = Direction::at(axis.tilt_deg);
  const double seen = 2 * std::max(axis.center_row, shape.rows - 1 - axis.center_row) + 1;
  MatchSpec spec{.detector = {shape.rows, shape.columns, axis},
                 .angles_deg = angles_deg,
                 .depth = std::llround(std::min(seen / tilt.cos, 2.0 * std::max(shape.rows, shape.columns))),
                 .joins_half_turns = is_half && is_full_turn(angles_deg)};
  if (!look_) return spec;
  const bool left_is_far = 2 * center > static_cast<double>(job.scan.columns);
  spec.is_whole = spec.joins_half_turns ? !(left_is_far ? look_->passes_left : look_->passes_right)
                                        : only_grazes || (!look_->passes_left && !look_->passes_right);
  spec.is_positive = spec.is_whole && !look_->has_negative_values && settings.tilt_deg == 0;
  return spec;
}

ViewPyramid::ViewPyramid(ScanSession& session, const PyramidPlan& plan)
    : plan_(plan), held_(session, plan.held), arena_(session.machine(), &session.backend()) {
  const Shape shape = plan.shape_at(plan.levels.back());
  dynamic_cast<RowCollector&>(*plan.job.inspector).views = finest_ = arena_.take<float>(shape.size()).view(shape);
  session.run_aside(session.plan_aside(plan.job));
}

View<const float> ViewPyramid::views_at(const PyramidLevel& level, Arena& arena) const {
  if (level.block_rows == 1 && level.block_columns == 1) return finest_;
  const Shape shape = plan_.shape_at(level);
  const View<float> views = arena.take<float>(shape.size()).view(shape);
  arena.backend()->map({Shrink{views, finest_, narrow<int>(level.block_rows), narrow<int>(level.block_columns)}});
  return views;
}

std::vector<float> ViewPyramid::block_means(Index rows, Index columns, Arena& arena) const {
  const View<const float> means = views_at({rows, columns}, arena);
  return arena.backend()->download(means.data, means.shape.size());
}

}  // namespace hst
