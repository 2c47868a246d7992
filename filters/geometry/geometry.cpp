#include "filters/geometry/geometry.hpp"

#include <algorithm>

#include "filters/base/ranges.hpp"

namespace hst {
namespace {

constexpr double rounding_allowance = 0.01;  // In rows, for the kernels' floats.

}  // namespace

Geometry::Geometry(const Detector& detector, std::vector<double> angles_deg)
    : rows_(detector.rows),
      axis_(detector.axis),
      angles_deg_(std::make_shared<std::vector<double>>(std::move(angles_deg))) {}

Geometry::Geometry(Index rows, std::vector<Pose> poses)
    : rows_(rows), poses_(std::make_shared<std::vector<Pose>>(std::move(poses))) {}

Geometry Geometry::about(const Axis& axis) const {
  Geometry moved = *this;
  moved.axis_ = axis;
  return moved;
}

// An orbit is taken as a full turn of the box's farthest corner, so that the planner need not visit each pose.
Reach Geometry::reach(const Box& box) const {
  if (!angles_deg_) return reach_by_poses(box);
  const Grid& grid = box.grid;
  const double radius = std::hypot(std::max(std::abs(grid.left), std::abs(grid.x(grid.columns - 1))),
                                   std::max(std::abs(grid.top), std::abs(grid.y(grid.rows - 1))));
  const Affine<double> low = PlaneMap::of({axis_, box.bottom}).v, high = PlaneMap::of({axis_, box.top}).v;
  const double swing = radius * std::hypot(low.across, low.along) + rounding_allowance;
  return {{0, count()}, rows_between(low.offset - swing, high.offset + swing, 0, rows_)};
}

// A box's image lies between those of its corners.
Reach Geometry::reach_by_poses(const Box& box) const {
  std::optional<Reach> reach;
  for (Index position = 0; position < count(); ++position) {
    const Pose& pose = (*poses_)[position];
    double low = INFINITY, high = -INFINITY;
    for (const double x : {box.grid.left, box.grid.x(box.grid.columns - 1)})
      for (const double y : {box.grid.top, box.grid.y(box.grid.rows - 1)})
        for (const double z : {box.bottom, box.top}) {
          const double v = pose.v(x, y, z) / pose.w(x, y, z);
          low = std::min(low, v - rounding_allowance);
          high = std::max(high, v + rounding_allowance);
        }
    if (high <= -1 || low >= static_cast<double>(rows_)) continue;
    const Reach own{{position, position + 1}, rows_between(low, high, 0, rows_)};
    reach = reach ? Reach{span_of(reach->projections, own.projections), span_of(reach->rows, own.rows)} : own;
  }
  return reach.value_or(Reach{{}, {0, 1}});
}

std::vector<Plane> centred_planes(const Axis& axis, Index depth) {
  std::vector<Plane> planes(depth);
  for (Index slice = 0; slice < depth; ++slice) planes[slice] = {axis, slice - (depth - 1) / 2.0};
  return planes;
}

}  // namespace hst
