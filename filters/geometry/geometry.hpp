// How the projections of a scan see the volume.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "filters/geometry/helix.hpp"
#include "filters/geometry/pose.hpp"

namespace hst {

// A grid's pixels at all heights from `bottom` to `top`.
struct Box {
  Grid grid;
  double bottom = 0, top = 0;

  // Of the corner farthest from the axis.
  double radius() const {
    return std::hypot(std::max(std::abs(grid.left), std::abs(grid.x(grid.columns - 1))),
                      std::max(std::abs(grid.top), std::abs(grid.y(grid.rows - 1))));
  }
};

// No part of the volume may lie at or behind a source. Copies share their angles or poses.
class Geometry {
 public:
  Geometry(const Detector& detector, std::vector<double> angles_deg);
  // On a detector of this many rows.
  Geometry(Index rows, std::vector<Pose> poses);

  Index count() const { return angles_deg_ ? std::ssize(*angles_deg_) : std::ssize(*poses_); }
  Pose pose(Index position) const { return angles_deg_ ? pose_at(angles_deg()[position]) : (*poses_)[position]; }
  Pose pose_at(double angle_deg) const { return Pose::of(axis_, angle_deg, lift_at(angle_deg)); }

  // Empty if there are only poses. They last as long as this geometry.
  std::span<const double> angles_deg() const { return angles_deg_ ? *angles_deg_ : std::span<const double>(); }
  const Axis& axis() const { return axis_; }
  bool is_orbit() const { return angles_deg_ && axis_.is_orbit(); }
  // Whether all turns see the same slices.
  bool is_circle() const { return angles_deg_ && axis_.pitch == 0; }
  // The same angles about another axis.
  Geometry about(const Axis& axis) const;

  // Of a helix: how far the sample has risen since the middle of the scan, and in all of it.
  double lift_at(double angle_deg) const { return axis_.pitch * (angle_deg - (least_deg_ + most_deg_) / 2) / 360; }
  double travel() const { return 2 * std::abs(lift_at(most_deg_)); }
  // In turns, as TurnSharing counts them.
  double turn_at(double angle_deg) const { return (angle_deg - least_deg_ + step_deg_ / 2) / 360; }
  double turns() const { return turn_at(most_deg_ + step_deg_ / 2); }
  // For a box, and projections that begin at `first_row`.
  TurnSharing sharing(TurnWindow window, const Box& box, Index first_row) const;

  // The least w of any point of the box in any pose, or a little less.
  double least_depth(const Box& box) const;
  // The rows that a box falls on, or else the nearest.
  Range rows_reached(const Box& box) const { return rows_of(row_span(box, {0, count()})); }
  Range rows_reached(const Box& box, Range positions) const { return rows_of(row_span(box, positions)); }
  bool reaches(const Box& box, Range positions) const;

 private:
  struct Span {
    double low, high;
  };
  Span heights_of(const Box& box, Range positions) const;
  Span depths_of(double radius, Span heights) const;
  Span row_span(const Box& box, Range positions) const;
  Range rows_of(Span span) const { return rows_between(span.low, span.high, 0, rows_); }

  Index rows_;
  Axis axis_;
  double least_deg_ = 0, most_deg_ = 0, step_deg_ = 0;
  std::shared_ptr<const std::vector<double>> angles_deg_;  // Their poses would take twelve times the memory.
  std::shared_ptr<const std::vector<Pose>> poses_;
};

// Widens the box to the heights at which a pose shows anything within a voxel of its grid on these rows.
void add_heights_seen(Box& box, const Pose& pose, Index rows);

// The planes of a volume that is centred on the axis.
std::vector<Plane> centred_planes(const Axis& axis, Index depth);

// Whether each of those planes is one row of the detector.
inline bool rows_are_planes(const Detector& detector, Index depth) {
  const Axis& axis = detector.axis;
  return axis.is_level() && axis.pitch == 0 && axis.roll_deg == 0 && depth == detector.rows &&
         axis.center_row == (depth - 1) / 2.0;
}

}  // namespace hst
