// What follows from a scan's angles, whatever their order, spacing or number of turns.
#pragma once

#include <span>
#include <vector>

#include "filters/geometry/axis.hpp"

namespace hst {

struct AngularWeights {
  std::vector<double> weights;  // They sum to pi, unless a wedge is missing.
  double missing_deg = 0;       // In wedges without projections.
};

// Each projection is weighted by the interval that it covers, with angles taken modulo `period_deg`, 180 or 360.
// A missing wedge is never hidden by rescaling.
AngularWeights angular_weights(std::span<const double> angles_deg, double period_deg);

// The median gap between distinct angles; 0 if there is only one.
double typical_step(std::span<const double> angles_deg);

bool is_full_turn(std::span<const double> angles_deg);

// In [0, period).
double reduced_angle(double angle_deg, double period_deg);

// The part of the circle that the angles cover, with half a step beyond each end.
struct CoveredArc {
  double start_deg = 0, length_deg = 360;

  static CoveredArc of(std::span<const double> angles_deg);
  double along(double angle_deg) const { return reduced_angle(angle_deg - start_deg, 360); }
};

// For angles that run once from 0 to `length_deg`: the radians that each covers.
AngularWeights weights_along(std::span<const double> angles_deg, double length_deg);

// The angles of a stage that counts each turn anew, such as from 0 to 360, as a count through all turns.
std::vector<double> unwrapped(std::vector<double> angles_deg);

// Turning a voxel and the angle by the same amount leaves the detector position unchanged. A texel can therefore hold
// projections that are 90 or 180 degrees apart, and one fetch serves as many voxels.
struct Symmetry {
  int members = 1;   // 1, 2 or 4 projections a texel.
  int quarters = 0;  // Quarter turns from one member to the next.

  bool operator==(const Symmetry&) const = default;
};

// Groups of projections that can share a texel.
struct AngleGroups {
  static constexpr Index absent = -1;

  Symmetry symmetry;
  std::vector<Index> members;  // [group][member], as positions in the list of angles. The first is never absent.

  static AngleGroups in_order(Index count);
  Index count() const { return std::ssize(members) / symmetry.members; }
  // The first members of these groups, then the second, and so on, as a projector wants them.
  std::vector<Index> by_member(Range groups) const;
};

// The grouping that needs the fewest fetches, with at most `most_members` in a group.
AngleGroups group_angles(std::span<const double> angles_deg, double tolerance_deg, Index most_members);

// A member may be off by the angle that moves the edge of such a slice by the texture unit's own step.
inline double texel_tolerance_deg(Index side) { return degrees(2.0 / 256 / static_cast<double>(side)); }

}  // namespace hst
