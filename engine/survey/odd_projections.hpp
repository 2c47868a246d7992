// Tells the projections that do not show the sample. A sample changes with the angle by degrees, and these come
// suddenly.
#pragma once

#include "engine/survey/profiles.hpp"

namespace hst {

// Both give ascending positions.

// Those with next to no light, however many. The profiles hold transmissions.
std::vector<Index> find_beamless(const Profiles& profiles, const std::vector<double>& angles_deg);

// A few in a row that are far darker or brighter than those about them, and any that show nothing. In a helix
// the sample may end. `moved(positions, contrast)` gives those in which it has only jumped to other rows.
using JumpTest = std::function<std::vector<Index>(const std::vector<Index>& positions, double contrast)>;
std::vector<Index> find_blank(const Profiles& profiles, const std::vector<double>& angles_deg, InputKind input,
                              bool is_helix, const JumpTest& moved);

}  // namespace hst
