// Where a voxel falls on the detector. docs/geometry.md has the picture.
#pragma once

#include <cmath>
#include <numbers>

#include "hst/index.hpp"

namespace hst {

constexpr double radians(double degrees) { return degrees * (std::numbers::pi / 180); }
constexpr double degrees(double radians) { return radians * (180 / std::numbers::pi); }

// On a GPU it is good to two units in the last place, and several times as fast. `Real` may be a vector.
template <class Real>
HST_HD Real quick_quotient(Real above, Real below) {
#ifdef __CUDA_ARCH__
  return __fdividef(above, below);
#else
  return above / below;
#endif
}

// The rotation axis, in detector pixels.
struct Axis {
  double center = 0, center_row = 0;
  double tilt_deg = 0, roll_deg = 0;
  double vergence = 0;  // 1 over the distance to the source, whose central ray meets the centre; 0 in a parallel beam.
  double pitch = 0;     // How far the sample rises in a turn.

  // A parallel beam, and a sample that only turns.
  bool is_orbit() const { return vergence == 0 && pitch == 0; }
  // Each ray then stays in one slice.
  bool is_level() const { return vergence == 0 && tilt_deg == 0; }
  bool operator==(const Axis&) const = default;
};

// Projections as one stage gives them to the next.
struct Detector {
  Index rows = 0, columns = 0;
  Axis axis;
};

inline double binned_position(double raw, Index bin) { return (raw - (bin - 1) / 2.0) / static_cast<double>(bin); }

// Those of a detector's rows that sampling from `low` to `high` reads, with `reach` more on each side. Never empty:
// positions off the detector get its nearest row.
inline Range rows_between(double low, double high, Index reach, Index rows) {
  const auto row = [&](double at) { return static_cast<Index>(clamped(std::floor(at), 0.0, rows - 1.0)); };
  return {row(low - reach), row(high + 1 + reach) + 1};
}

// The pixels of a slice. The axis is at x = y = 0, and y points up.
struct Grid {
  Index rows = 0, columns = 0;
  double left = 0, top = 0;  // x and y of the first pixel.
  double step_x = 1, step_y = 1;

  HST_HD double x(Index column) const { return left + static_cast<double>(column) * step_x; }
  HST_HD double y(Index row) const { return top - static_cast<double>(row) * step_y; }

  static Grid centred(Index side) { return {side, side, (1 - side) / 2.0, (side - 1) / 2.0}; }
  Grid part(Range some_rows, Range some_columns) const {
    return {some_rows.size(), some_columns.size(), x(some_columns.begin), y(some_rows.begin), step_x, step_y};
  }
  // Whether a quarter turn about the axis moves every pixel onto another.
  bool is_symmetric() const {
    return rows == columns && step_x == step_y && left == -x(columns - 1) && top == -y(rows - 1);
  }
};

struct Direction {
  double cos = 1, sin = 0;

  static Direction at(double angle_deg) {
    const double angle = radians(std::fmod(angle_deg, 360));  // Exact, so that the thousandth turn is as the first.
    return {std::cos(angle), std::sin(angle)};
  }
  // A pixel's distance from the axis across the beam, and along it.
  HST_HD double across(double x, double y) const { return x * cos + y * sin; }
  HST_HD double along(double x, double y) const { return y * cos - x * sin; }
};

// One plane of the output. A volume's planes differ in z, a sweep's in the axis.
struct Plane {
  Axis axis;
  double z = 0;
  float weight = 1;  // A factor on its values.
};

// A detector coordinate as a function of a pixel's distances across and along the beam.
template <class Real>
struct Affine {
  Real offset, across, along;

  HST_HD Real operator()(Real distance_across, Real distance_along) const {
    return offset + distance_across * across + distance_along * along;
  }
  bool operator==(const Affine&) const = default;
};

// From a plane to the detector's column u and row v, in an orbit.
struct PlaneMap {
  Affine<double> u, v;
  float weight;
  double z;

  bool operator==(const PlaneMap&) const = default;
  static PlaneMap of(const Plane& plane) {
    const Direction tilt = Direction::at(plane.axis.tilt_deg), roll = Direction::at(plane.axis.roll_deg);
    const double height = plane.z * tilt.cos;
    return {{plane.axis.center - height * roll.sin, roll.cos, -tilt.sin * roll.sin},
            {plane.axis.center_row + height * roll.cos, roll.sin, tilt.sin * roll.cos},
            plane.weight,
            plane.z};
  }
};

}  // namespace hst
