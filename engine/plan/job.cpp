// The questions that the planner and the stages ask of a job.
#include "engine/plan/job.hpp"

#include <algorithm>

namespace hst {
namespace {

// The rows that sampling from `low` to `high` reads. Never empty: rows off the detector get its nearest one.
Range rows_between(double low, double high, Index reach, Index rows) {
  const auto row = [&](double at) { return static_cast<Index>(std::clamp(std::floor(at), 0.0, rows - 1.0)); };
  return {row(low - reach), row(high + 1 + reach) + 1};
}

}  // namespace

Shape Job::shape() const {
  if (product == Product::volume) return {slices.count, grid.rows, grid.columns};
  return {slices.count, std::ssize(projections), product == Product::destriped ? binned.columns : working.columns};
}

std::vector<double> Job::angles_deg() const {
  std::vector<double> angles(projections.size());
  std::transform(projections.begin(), projections.end(), angles.begin(), [&](Index k) { return scan.angles_deg[k]; });
  return angles;
}

Plane Job::plane(Index number) const {
  Axis axis = working.axis;
  if (!sweep.empty()) {
    const double value = sweep[slices[number]];
    const AxisParameter parameter = settings.sweep->parameter;
    if (parameter == AxisParameter::center) axis.center += binned_position(value, bin) - binned.axis.center;
    if (parameter == AxisParameter::tilt) axis.tilt_deg = value;
    if (parameter == AxisParameter::roll) axis.roll_deg = value;
  }
  const Index slice = sweep.empty() ? slices[number] : swept_slice;
  return {axis, slice - (depth - 1) / 2.0, static_cast<float>(std::cos(radians(axis.tilt_deg)))};
}

Range Job::rows_reached(const Plane& plane) const {
  const double radius = std::hypot(std::max(std::abs(grid.left), std::abs(grid.x(grid.columns - 1))),
                                   std::max(std::abs(grid.top), std::abs(grid.y(grid.rows - 1))));
  const Affine<double> v = PlaneMap::of(plane).v;
  const double swing = radius * std::hypot(v.across, v.along) + 0.01;  // The allowance is for rounding in kernels.
  return rows_between(v.offset - swing, v.offset + swing, 0, working.rows);
}

UprightMap Job::visible() const {
  UprightMap map = turn.value();
  if (!widening) return map;
  const auto added_left = static_cast<double>(widening->added_left);
  map.u.offset += added_left - added_left * map.u.across;
  map.v.offset -= added_left * map.v.across;
  map.detector_columns += working.columns - turned_columns;
  return map;
}

RowChain Job::rows_for(Range planes) const {
  if (upright()) return rows_behind({slices[planes.begin], slices[planes.end - 1] + 1});
  Range rows = rows_reached(plane(planes.end - 1));
  // A volume's rows rise with its planes; a sweep's need not.
  for (Index number = planes.begin; number < (sweep.empty() ? planes.begin + 1 : planes.end); ++number) {
    const Range reached = rows_reached(plane(number));
    rows = {std::min(rows.begin, reached.begin), std::max(rows.end, reached.end)};
  }
  return rows_behind(rows);
}

RowChain Job::rows_behind(Range working_rows) const {
  RowChain chain{.turned = working_rows, .working = working_rows};
  if (turn) {
    const double swing = turn->v.across * static_cast<double>(turned_columns - 1);
    chain.turned = rows_between(turn->v(0, working_rows.begin) + std::min(swing, 0.0),
                                turn->v(0, working_rows.end - 1) + std::max(swing, 0.0), upright_reach, binned.rows);
  }
  chain.binned = chain.turned.widened(phase ? phase->margin() : 0).within({0, binned.rows});
  chain.raw = Range{chain.binned.begin * settings.bin, chain.binned.end * settings.bin}
                  .widened(settings.zingers ? 1 : 0)
                  .within({0, scan.rows});
  return chain;
}

Job sinogram_job(Job job, Product product, const Steps& rows) {
  job.product = product;
  job.slices = rows;
  job.settings.dtype = SampleType::float32;
  job.sweep.clear();
  if (product == Product::destriped) {
    job.phase.reset();
    job.turn.reset();
    job.widening.reset();
    job.working = job.binned;
    job.turned_columns = job.binned.columns;
  }
  return job;
}

}  // namespace hst
