// The objects that phantoms show.
#pragma once

#include <vector>

#include "hst/index.hpp"

namespace hst {

// Attenuations are per pixel, and add up where balls and rods overlap.
struct Ball {
  double x = 0, y = 0, z = 0, radius = 0, attenuation = 0;
};

// Along the axis, and without ends.
struct Rod {
  double x = 0, y = 0, radius = 0, attenuation = 0;
};

// A sample's width, as a share of the detector's.
inline constexpr double usual_filling = 0.84;

// A ball full of grains and pores for a detector of this size.
std::vector<Ball> grainy_ball(Index columns, Index rows, double filling = usual_filling);
// Such balls on top of each other, for a helix that sees this height.
std::vector<Ball> grainy_stack(Index columns, double height, double filling = usual_filling);
// A thin layer of grains, as laminography looks at.
std::vector<Ball> grainy_plate(Index columns, double filling = usual_filling);

// A solid rod, or a slimmer one in a tube that is a little off the axis. The solid comes first.
std::vector<Rod> solid_rod(double diameter);
std::vector<Rod> filled_capillary(double diameter);
// Those of a rod's grains and pores that lie between two heights. They are the same for any range.
std::vector<Ball> grains_in(const Rod& rod, double bottom, double top);

}  // namespace hst
