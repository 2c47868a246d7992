// The definitions of docs/geometry.md, in double precision and sharing no code with the kernels. Benchmarks and tests
// measure errors against these.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "filters/geometry/axis.hpp"
#include "hst/view.hpp"

namespace hst::reference {

// A point's distances from the axis at the detector's centre: across, up and along the beam. `z` is with the lift.
inline std::array<double, 3> in_beam(const Axis& axis, double angle_deg, double x, double y, double z) {
  constexpr double degree = std::numbers::pi / 180;
  const double angle = angle_deg * degree, tilt = axis.tilt_deg * degree, roll = axis.roll_deg * degree;
  const double a = x * std::cos(angle) + y * std::sin(angle), along = y * std::cos(angle) - x * std::sin(angle);
  const double b = along * std::sin(tilt) + z * std::cos(tilt);
  return {a * std::cos(roll) - b * std::sin(roll), a * std::sin(roll) + b * std::cos(roll),
          along * std::cos(tilt) - z * std::sin(tilt)};
}

inline double magnification(const Axis& axis, double angle_deg, double x, double y, double z) {
  return 1 / (1 + axis.vergence * in_beam(axis, angle_deg, x, y, z)[2]);
}

inline std::pair<double, double> detector_position(const Axis& axis, double angle_deg, double x, double y, double z) {
  const std::array<double, 3> point = in_beam(axis, angle_deg, x, y, z);
  const double scale = magnification(axis, angle_deg, x, y, z);
  return {axis.center + scale * point[0], axis.center_row + scale * point[1]};
}

inline double lift(const Axis& axis, std::span<const double> angles_deg, Index k) {
  if (axis.pitch == 0) return 0;
  return axis.pitch * (angles_deg[k] - (std::ranges::min(angles_deg) + std::ranges::max(angles_deg)) / 2) / 360;
}

// The sum over all projections at one voxel. `sample(projection, row, column)` is asked only within `shape`.
template <class Sample>
double backprojected(const Sample& sample, const Shape& shape, std::span<const double> angles_deg, const Plane& plane,
                     double x, double y) {
  double sum = 0;
  for (Index k = 0; k < shape.planes; ++k) {
    const double z = plane.z + lift(plane.axis, angles_deg, k),
                 weight = std::pow(magnification(plane.axis, angles_deg[k], x, y, z), 2);
    const auto [u, v] = detector_position(plane.axis, angles_deg[k], x, y, z);
    for (const double row : {std::floor(v), std::floor(v) + 1})
      for (const double column : {std::floor(u), std::floor(u) + 1})
        if (row >= 0 && row < shape.rows && column >= 0 && column < shape.columns)
          sum += weight * (1 - std::abs(u - column)) * (1 - std::abs(v - row)) * sample(k, Index(row), Index(column));
  }
  return sum;
}

// The line integral that a pixel of projection `k` sees, by Joseph's weights. `voxel(slice, row, column)` is asked only
// within `shape`, which is centred on the axis.
template <class Voxel>
double projected(const Voxel& voxel, const Shape& shape, const Axis& axis, std::span<const double> angles_deg, Index k,
                 double u, double v) {
  using Triple = std::array<double, 3>;
  const std::array steps{in_beam(axis, angles_deg[k], 0, 0, 1), in_beam(axis, angles_deg[k], 0, -1, 0),
                         in_beam(axis, angles_deg[k], 1, 0, 0)};
  const std::array sizes{shape.planes, shape.rows, shape.columns};
  Triple beam{}, start{-lift(axis, angles_deg, k)};
  for (int a = 0; a < 3; ++a) {
    const double off_centre = (u - axis.center) * steps[a][0] + (v - axis.center_row) * steps[a][1];
    beam[a] = steps[a][2] + axis.vergence * off_centre;
    start[a] += off_centre + (sizes[a] - 1) / 2.0;
  }
  const auto main =
      std::max_element(beam.begin(), beam.end(), [](double a, double b) { return a * a < b * b; }) - beam.begin();
  const auto one = (main + 1) % 3, other = (main + 2) % 3;
  double sum = 0;
  for (std::array<Index, 3> at{}; at[main] < sizes[main]; ++at[main]) {
    const double along = (at[main] - start[main]) / beam[main];
    const double p = start[one] + along * beam[one], q = start[other] + along * beam[other];
    for (at[one] = Index(std::floor(p)); at[one] <= p + 1; ++at[one])
      for (at[other] = Index(std::floor(q)); at[other] <= q + 1; ++at[other])
        if (Range{0, sizes[one]}.contains(at[one]) && Range{0, sizes[other]}.contains(at[other]))
          sum += (1 - std::abs(p - at[one])) * (1 - std::abs(q - at[other])) * voxel(at[0], at[1], at[2]);
  }
  return sum * std::hypot(beam[0], beam[1], beam[2]) / std::abs(beam[main]);
}

// One sample of a ramp-filtered row, as a circular convolution. `padded(i)` gives the padded row.
template <class Padded>
double ramp_filtered(const Padded& padded, Index length, Index at) {
  double sum = padded(at) / 4.0;
  for (Index m = -length / 2; m < length - length / 2; ++m)
    if (m % 2 != 0) sum -= padded(((at - m) % length + length) % length) / std::pow(std::numbers::pi * m, 2);
  return sum;
}

}  // namespace hst::reference
