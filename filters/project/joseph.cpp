#include "filters/project/joseph.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace hst {
namespace {

using Vector = std::array<double, 3>;

// Along the volume's slices, rows and columns.
Vector steps_of(const Pose::Row& row) { return {row.z, -row.y, row.x}; }
Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
double dot_of(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
Vector scaled(double factor, const Vector& a) { return {factor * a[0], factor * a[1], factor * a[2]}; }
Triple narrowed(const Vector& a) {
  return {static_cast<float>(a[0]), static_cast<float>(a[1]), static_cast<float>(a[2])};
}

// A direction is affine in the pixel, so each of its parts is extreme at a corner.
int main_axes(const ViewRays::ByPixel& direction, Index rows, Index columns) {
  std::array<float, 3> least{}, most{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto at = [&](Index u, Index v) {
      return direction.at(static_cast<float>(u), static_cast<float>(v)).along(axis);
    };
    const auto [low, high] = std::minmax({at(0, 0), at(columns - 1, 0), at(0, rows - 1), at(columns - 1, rows - 1)});
    least[axis] = std::max({low, -high, 0.0F});
    most[axis] = std::max(-low, high);
  }
  int axes = 0;
  for (int axis = 0; axis < 3; ++axis) axes |= most[axis] > 0.999F * std::ranges::max(least) ? 1 << axis : 0;
  return axes;
}

}  // namespace

std::vector<LineWalk> line_walks(std::span<const double> angles_deg, double center, Index side) {
  const double half = (side - 1) / 2.0;
  std::vector<LineWalk> walks(angles_deg.size());
  for (int view = 0; view < std::ssize(walks); ++view) {
    const auto [cos, sin] = Direction::at(angles_deg[view]);
    walks[view] = std::abs(cos) >= std::abs(sin)
                      ? LineWalk{half - (center + half * sin) / cos, 1 / cos, sin / cos, false, view}
                      : LineWalk{half + (center - half * cos) / sin, -1 / sin, cos / sin, true, view};
  }
  const auto key = [](const LineWalk& walk) { return std::tuple(walk.family(), walk.per_line, walk.view); };
  std::sort(walks.begin(), walks.end(), [&](const auto& one, const auto& other) { return key(one) < key(other); });
  return walks;
}

std::vector<Burst> bursts_of(View<const float> part, double first_z, int axis, Index length) {
  const Index sizes[] = {part.shape.planes, part.shape.rows, part.shape.columns};
  const Index strides[] = {part.plane_stride, part.row_stride, 1};
  const auto first = [&](int along) { return static_cast<float>(along == 0 ? first_z : (1 - sizes[along]) / 2.0); };
  const int down = axis == 0 ? 1 : 0, across = axis == 2 ? 1 : 2;
  const View<const float> all{part.data, {sizes[axis], sizes[down], sizes[across]}, strides[axis], strides[down]};
  std::vector<Burst> bursts(ceil_div(sizes[axis], length));
  for (Index i = 0; i < std::ssize(bursts); ++i)
    bursts[i] = {axis,
                 i * length,
                 all.planes(Range{0, sizes[axis]}.piece(i, length)),
                 strides[across],
                 first(axis) + static_cast<float>(i * length),
                 first(down),
                 first(across)};
  return bursts;
}

// Rays start from the plane through the volume's middle on which w is constant, so that a far source loses no
// precision.
ViewRays ViewRays::of(const Pose& given, Index rows, Index columns) {
  const Pose::Row none{};
  const double scale = 1 / given.w.offset;
  const Pose pose{none.plus(scale, given.u), none.plus(scale, given.v), none.plus(scale, given.w)};
  const Vector u = steps_of(pose.u), v = steps_of(pose.v), w = steps_of(pose.w), ahead = cross(u, v);
  const Vector normal = dot_of(w, w) > 1e-24 ? w : ahead;
  const Vector per_u = scaled(1 / dot_of(ahead, normal), cross(v, normal)),
               per_v = scaled(1 / dot_of(ahead, normal), cross(normal, u));
  Vector first{};
  for (int axis = 0; axis < 3; ++axis) first[axis] = -pose.u.offset * per_u[axis] - pose.v.offset * per_v[axis];
  const ByPixel direction{narrowed(ahead), narrowed(cross(v, w)), narrowed(cross(w, u))};
  return {LocalPose::about(pose, 0, 0, 0),
          {narrowed(first), narrowed(per_u), narrowed(per_v)},
          direction,
          main_axes(direction, rows, columns)};
}

}  // namespace hst
