#include "filters/project/joseph.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace hst {
namespace {

// How the detector's u and v change along the volume's slices, rows and columns.
struct AxisSteps {
  std::array<double, 3> u, v;

  explicit AxisSteps(const Pose& pose) : u{pose.u.z, -pose.u.y, pose.u.x}, v{pose.v.z, -pose.v.y, pose.v.x} {}

  static int row_axis(int axis) { return axis == 0 ? 1 : 0; }
  static int column_axis(int axis) { return axis == 2 ? 1 : 2; }
  // The area of a voxel's face on the detector.
  double face(int axis) const {
    return u[column_axis(axis)] * v[row_axis(axis)] - u[row_axis(axis)] * v[column_axis(axis)];
  }
};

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
  const int down = AxisSteps::row_axis(axis), across = AxisSteps::column_axis(axis);
  const View<const float> all{part.data, {sizes[axis], sizes[down], sizes[across]}, strides[axis], strides[down]};
  std::vector<Burst> bursts(ceil_div(sizes[axis], length));
  for (Index i = 0; i < std::ssize(bursts); ++i)
    bursts[i] = {axis,
                 all.planes(Range{0, sizes[axis]}.piece(i, length)),
                 strides[across],
                 first(axis) + static_cast<float>(i * length),
                 first(down),
                 first(across)};
  return bursts;
}

Crossing crossing_of(const Pose& pose) {
  const AxisSteps steps(pose);
  int axis = 1;
  for (const int other : {2, 0})
    if (std::abs(steps.face(other)) > std::abs(steps.face(axis))) axis = other;
  const int down = AxisSteps::row_axis(axis), across = AxisSteps::column_axis(axis);
  const double face = steps.face(axis);
  const auto place = [&](double per_u, double per_v) {
    return Crossing::Place{static_cast<float>(per_u), static_cast<float>(per_v),
                           static_cast<float>(-per_u * steps.u[axis] - per_v * steps.v[axis])};
  };
  return {axis, static_cast<float>(1 / std::abs(face)), place(steps.v[down] / face, -steps.u[down] / face),
          place(-steps.v[across] / face, steps.u[across] / face)};
}

Shadow shadow_of(const Pose& pose) {
  const AxisSteps steps(pose);
  const Crossing crossing = crossing_of(pose);
  Crossing::Place flat = crossing.column, steep = crossing.row;
  if (std::abs(flat.per_v) > std::abs(steep.per_v)) std::swap(flat, steep);
  Shadow shadow{.flat_u = flat.per_u,
                .flat_v = flat.per_v,
                .steep_u = steep.per_u,
                .steep_v = steep.per_v,
                .half_height = 1 / std::abs(steep.per_v),
                .slant = -steep.per_u / steep.per_v,
                .length = crossing.length};
  for (int axis = 0; axis < 3; ++axis) {
    shadow.u[axis] = static_cast<float>(steps.u[axis]);
    shadow.v[axis] = static_cast<float>(steps.v[axis]);
    if (axis != crossing.axis) shadow.half_width += std::abs(shadow.u[axis]);
  }
  return shadow;
}

}  // namespace hst
