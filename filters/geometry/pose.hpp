// Where one projection sees a point of the volume.
#pragma once

#include "filters/geometry/axis.hpp"

namespace hst {

template <class Real>
struct PoseRow {
  Real x, y, z, offset;

  template <class At>
  HST_HD At operator()(At at_x, At at_y, At at_z) const {
    return x * at_x + (y * at_y + (z * at_z + offset));
  }
  HST_HD PoseRow plus(Real factor, const PoseRow& other) const {
    return {x + factor * other.x, y + factor * other.y, z + factor * other.z, offset + factor * other.offset};
  }
};

// A 3 x 4 matrix. A point falls on the detector's column u / w and row v / w. In a parallel beam w is 1, and in a cone
// it is 1 over the magnification.
struct Pose {
  using Row = PoseRow<double>;
  Row u{}, v{}, w{0, 0, 0, 1};

  // With the sample turned by an angle about an axis, and lifted along it.
  static Pose of(const Axis& axis, double angle_deg, double lift = 0) {
    const Direction view = Direction::at(angle_deg), tilt = Direction::at(axis.tilt_deg),
                    roll = Direction::at(axis.roll_deg);
    const Row none{}, across{view.cos, view.sin}, along{-view.sin, view.cos}, height{0, 0, 1, lift};
    const Row b = none.plus(tilt.sin, along).plus(tilt.cos, height);
    const Row w = Row{.offset = 1}.plus(axis.vergence * tilt.cos, along).plus(-axis.vergence * tilt.sin, height);
    return {none.plus(axis.center, w).plus(roll.cos, across).plus(-roll.sin, b),
            none.plus(axis.center_row, w).plus(roll.sin, across).plus(roll.cos, b), w};
  }

  // For a detector that counts from this pixel.
  HST_HD Pose from_pixel(double column, double row) const { return {u.plus(-column, w), v.plus(-row, w), w}; }
};

// A pose in floats, for points that count from a nearby one.
struct alignas(16) LocalPose {
  PoseRow<float> u, v, w;

  HST_HD static LocalPose about(const Pose& pose, double x, double y, double z) {
    const auto local = [=](const Pose::Row& row) {
      return PoseRow<float>{static_cast<float>(row.x), static_cast<float>(row.y), static_cast<float>(row.z),
                            static_cast<float>(row(x, y, z))};
    };
    return {local(pose.u), local(pose.v), local(pose.w)};
  }
};

// Pixels count from the one that this point falls on, so that the floats stay small and precise on any detector.
struct TilePose {
  LocalPose local;
  int first_column, first_row;

  HST_HD static TilePose about(const Pose& pose, double x, double y, double z) {
    const auto whole = [w = pose.w(x, y, z)](double at) { return floor(clamped(at / w, -1e9, 1e9)); };
    const double column = whole(pose.u(x, y, z)), row = whole(pose.v(x, y, z));
    return {LocalPose::about(pose.from_pixel(column, row), x, y, z), static_cast<int>(column), static_cast<int>(row)};
  }
};

}  // namespace hst
