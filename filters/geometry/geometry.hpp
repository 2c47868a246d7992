// How the projections of a scan see the volume.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "filters/geometry/pose.hpp"

namespace hst {

// A parallel beam, and a sample that only turns. The fast projectors need one.
struct Orbit {
  Axis axis;
  std::span<const double> angles_deg;
};

// A grid's pixels at all heights from `bottom` to `top`.
struct Box {
  Grid grid;
  double bottom = 0, top = 0;
};

// Outside these, no projection has anything to add to a box. The rows are never empty.
struct Reach {
  Range projections, rows;
};

// Copies share their angles or poses.
class Geometry {
 public:
  Geometry(const Detector& detector, std::vector<double> angles_deg);
  // On a detector of this many rows. No part of the volume may lie at or behind a source, where w is not above 0.
  Geometry(Index rows, std::vector<Pose> poses);

  Index count() const { return angles_deg_ ? std::ssize(*angles_deg_) : std::ssize(*poses_); }
  Pose pose(Index position) const {
    return angles_deg_ ? Pose::of(axis_, (*angles_deg_)[position]) : (*poses_)[position];
  }

  // Where one describes the poses. It lasts as long as this geometry.
  std::optional<Orbit> orbit() const { return angles_deg_ ? std::optional(Orbit{axis_, *angles_deg_}) : std::nullopt; }
  // The same orbit about another axis.
  Geometry about(const Axis& axis) const;

  Reach reach(const Box& box) const;

 private:
  Reach reach_by_poses(const Box& box) const;

  Index rows_;
  Axis axis_;
  std::shared_ptr<const std::vector<double>> angles_deg_;  // An orbit's poses would take twelve times the memory.
  std::shared_ptr<const std::vector<Pose>> poses_;
};

// The planes of a volume that is centred on the axis.
std::vector<Plane> centred_planes(const Axis& axis, Index depth);

// Whether each of those planes is one row of the detector.
inline bool rows_are_planes(const Detector& detector, Index depth) {
  const Axis& axis = detector.axis;
  return axis.tilt_deg == 0 && axis.roll_deg == 0 && depth == detector.rows && axis.center_row == (depth - 1) / 2.0;
}

}  // namespace hst
