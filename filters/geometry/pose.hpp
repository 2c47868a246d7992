// Where one projection sees a point of the volume.
#pragma once

#include "filters/geometry/axis.hpp"

namespace hst {

// A 3 x 4 matrix. A point falls on the detector's column u / w and row v / w. In a parallel beam w is 1.
struct Pose {
  struct Row {
    double x = 0, y = 0, z = 0, offset = 0;
    HST_HD double operator()(double at_x, double at_y, double at_z) const {
      return x * at_x + y * at_y + z * at_z + offset;
    }
  };
  Row u, v, w{0, 0, 0, 1};

  // Of a parallel beam, with the sample turned by an angle about an axis.
  static Pose of(const Axis& axis, double angle_deg) {
    const Direction view = Direction::at(angle_deg);
    const PlaneMap middle = PlaneMap::of({axis, 0}), above = PlaneMap::of({axis, 1});
    const auto row = [&](const Affine<double>& map, const Affine<double>& higher) {
      return Row{map.across * view.cos - map.along * view.sin, map.across * view.sin + map.along * view.cos,
                 higher.offset - map.offset, map.offset};
    };
    return {row(middle.u, above.u), row(middle.v, above.v)};
  }
};

}  // namespace hst
