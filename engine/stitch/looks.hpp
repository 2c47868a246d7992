// Small reconstructions by which stacked scans are compared. They do not depend on the binning, method or part asked
// for.
#pragma once

#include "engine/stitch/member.hpp"

namespace hst {

// The whole volume, coarsely. The sketches of one stack share their steps.
std::vector<Block> sketches_of(const std::vector<Member>& members);

// A box of raw voxels about a place, as far as the volume has them.
Block close_up(const Member& member, const Place& middle, const Place& size);

}  // namespace hst
