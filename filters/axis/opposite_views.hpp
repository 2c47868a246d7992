// Which projections show the sample from opposite sides.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// The view at some angle, from the two projections nearest to it. Beyond the scan's ends the share leaves [0, 1].
struct Blend {
  Index first = 0, second = 0;
  double share_of_second = 0;
};

struct OppositeViews {
  std::vector<Blend> views;  // In pairs, 180 degrees apart.
  double gap_steps = 0;      // By how many angular steps the scan falls short of 180 degrees.
};

// A scan that stops just short of 180 degrees gives one pair, extrapolated from both ends to the middle of the gap.
// Pairing its first and last projection instead would shift the centre by half of a step's movement.
OppositeViews opposite_views(std::span<const double> angles_deg, Index most_pairs);

// `count` views at even steps over the scan's first half turn.
std::vector<Blend> half_turn_views(std::span<const double> angles_deg, Index count);

// Views at even steps: all round a full turn, along a shorter arc, or through some turns of a helix, at a place
// from 0 to 1 along it.
struct EvenViews {
  std::vector<Blend> views;
  double step_deg = 0;
  bool is_closed = false;  // The first follows the last.
};
EvenViews even_views(std::span<const double> angles_deg, Index most, std::optional<double> place_in_helix = {});

}  // namespace hst
