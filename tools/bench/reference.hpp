// The definitions of docs/geometry.md, in double precision and sharing no code with the kernels. Benchmarks and tests
// measure errors against these.
#pragma once

#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "filters/geometry/axis.hpp"
#include "hst/view.hpp"

namespace hst::reference {

inline std::pair<double, double> detector_position(const Axis& axis, double angle_deg, double x, double y, double z) {
  constexpr double degree = std::numbers::pi / 180;
  const double angle = angle_deg * degree, tilt = axis.tilt_deg * degree, roll = axis.roll_deg * degree;
  const double a = x * std::cos(angle) + y * std::sin(angle);
  const double b = (y * std::cos(angle) - x * std::sin(angle)) * std::sin(tilt) + z * std::cos(tilt);
  return {axis.center + a * std::cos(roll) - b * std::sin(roll),
          axis.center_row + a * std::sin(roll) + b * std::cos(roll)};
}

// The sum over all projections at one voxel. `sample(projection, row, column)` is asked only within `shape`.
template <class Sample>
double backprojected(const Sample& sample, const Shape& shape, std::span<const double> angles_deg, const Plane& plane,
                     double x, double y) {
  double sum = 0;
  for (Index k = 0; k < shape.planes; ++k) {
    const auto [u, v] = detector_position(plane.axis, angles_deg[k], x, y, plane.z);
    for (const double row : {std::floor(v), std::floor(v) + 1})
      for (const double column : {std::floor(u), std::floor(u) + 1})
        if (row >= 0 && row < shape.rows && column >= 0 && column < shape.columns)
          sum += (1 - std::abs(u - column)) * (1 - std::abs(v - row)) * sample(k, Index(row), Index(column));
  }
  return sum;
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
