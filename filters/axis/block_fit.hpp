// The offset between two blocks, to a small fraction of a voxel, from one that is nearly right.
#pragma once

#include "filters/axis/block.hpp"

namespace hst {

struct BlockFit {
  Place offset{};            // What lies at p in the second block lies at p + offset in the first.
  double correlation = 0;    // 0 if they share nothing.
  double gain = 1;           // Which brings the second's values to the first's.
  Place richest{};           // Where in the first the two share the most detail.
  bool has_strayed = false;  // The fit led far from the start, so that is kept.
};

// The start may be off by about `sigma` voxels sideways, over which both are smoothed, and by one along the axis.
BlockFit fit_blocks(const Block& one, const Block& other, const Place& start, double sigma, bool keeps_height);

}  // namespace hst
