#include "filters/geometry/geometry.hpp"

#include <algorithm>

#include "filters/geometry/angles.hpp"

namespace hst {
namespace {

constexpr double rounding_allowance = 0.01;  // In rows, for the kernels' floats.

template <class Visit>
void for_each_corner(const Grid& grid, double margin, const Visit& visit) {
  for (const double x : {grid.left - margin, grid.x(grid.columns - 1) + margin})
    for (const double y : {grid.top + margin, grid.y(grid.rows - 1) - margin}) visit(x, y);
}

}  // namespace

Geometry::Geometry(const Detector& detector, std::vector<double> angles_deg)
    : rows_(detector.rows),
      axis_(detector.axis),
      angles_deg_(std::make_shared<std::vector<double>>(std::move(angles_deg))) {
  if (axis_.pitch == 0) return;
  least_deg_ = std::ranges::min(*angles_deg_);
  most_deg_ = std::ranges::max(*angles_deg_);
  step_deg_ = typical_step(*angles_deg_);
}

Geometry::Geometry(Index rows, std::vector<Pose> poses)
    : rows_(rows), poses_(std::make_shared<std::vector<Pose>>(std::move(poses))) {}

Geometry Geometry::about(const Axis& axis) const {
  Geometry moved = *this;
  moved.axis_ = axis;
  return moved;
}

TurnSharing Geometry::sharing(TurnWindow window, const Box& box, Index first_row) const {
  Axis axis = axis_;
  for (double* row : {&axis.center_row, &window.top, &window.bottom}) *row -= static_cast<double>(first_row);
  return {axis, window, turns(), step_deg_ / 360, depths_of(box.radius(), heights_of(box, {0, count()})).high};
}

Geometry::Span Geometry::heights_of(const Box& box, Range positions) const {
  if (axis_.pitch == 0 || positions.size() == count()) return {box.bottom - travel() / 2, box.top + travel() / 2};
  const auto [least, most] = std::ranges::minmax(angles_deg().subspan(positions.begin, positions.size()));
  return {box.bottom + std::min(lift_at(least), lift_at(most)), box.top + std::max(lift_at(least), lift_at(most))};
}

Geometry::Span Geometry::depths_of(double radius, Span heights) const {
  const Direction tilt = Direction::at(axis_.tilt_deg);
  const double one = -heights.low * tilt.sin, other = -heights.high * tilt.sin;
  return {1 + axis_.vergence * (std::min(one, other) - radius * tilt.cos),
          1 + axis_.vergence * (std::max(one, other) + radius * tilt.cos)};
}

double Geometry::least_depth(const Box& box) const {
  if (angles_deg_) return depths_of(box.radius(), heights_of(box, {0, count()})).low;
  double least = INFINITY;
  for (const Pose& pose : *poses_)
    for_each_corner(box.grid, 0, [&](double x, double y) {
      least = std::min({least, pose.w(x, y, box.bottom), pose.w(x, y, box.top)});
    });
  return least;
}

// The box is taken as a full turn of its farthest corner, so that the planner need not visit each pose.
Geometry::Span Geometry::row_span(const Box& box, Range positions) const {
  if (!angles_deg_) return {0, static_cast<double>(rows_ - 1)};
  const Span heights = heights_of(box, positions), depths = depths_of(box.radius(), heights);
  const Axis turn{0, 0, axis_.tilt_deg, axis_.roll_deg};
  const Affine<double> bottom = PlaneMap::of({turn, heights.low}).v, top = PlaneMap::of({turn, heights.high}).v;
  const double swing = box.radius() * std::hypot(top.across, top.along) + rounding_allowance;
  const double low = bottom.offset - swing, high = top.offset + swing;
  return {axis_.center_row + low / (low < 0 ? depths.low : depths.high),
          axis_.center_row + high / (high > 0 ? depths.low : depths.high)};
}

bool Geometry::reaches(const Box& box, Range positions) const {
  const Span rows = row_span(box, positions);
  return rows.high > -1 && rows.low < static_cast<double>(rows_);
}

void add_heights_seen(Box& box, const Pose& pose, Index rows) {
  const Pose::Row first = pose.from_pixel(0, -1).v, last = pose.from_pixel(0, static_cast<double>(rows)).v;
  if (first.z * last.z <= 0) {
    box = {box.grid, -INFINITY, INFINITY};
    return;
  }
  for_each_corner(box.grid, 1, [&](double x, double y) {
    for (const Pose::Row& edge : {first, last}) {
      box.bottom = std::min(box.bottom, -edge(x, y, 0.0) / edge.z - 1);
      box.top = std::max(box.top, -edge(x, y, 0.0) / edge.z + 1);
    }
  });
}

std::vector<Plane> centred_planes(const Axis& axis, Index depth) {
  std::vector<Plane> planes(depth);
  for (Index slice = 0; slice < depth; ++slice) planes[slice] = {axis, slice - (depth - 1) / 2.0};
  return planes;
}

}  // namespace hst
