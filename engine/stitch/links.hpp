// Which stacked scans are neighbours, and roughly where.
#pragma once

#include "engine/stitch/member.hpp"

namespace hst {

struct Link {
  Index upper = 0, lower = 0;  // The upper one has the volume's earlier slices.
  Place offset{};              // What lies at p in the lower scan lies at p + offset in the upper.
  double strength = 0;         // Of the match. It is 0 if only the stage positions tell the step.
};

// One link fewer than there are scans, which join them all. Scans that neither their sketches nor their stage positions
// place are refused.
std::vector<Link> link_scans(const std::vector<Member>& members, const std::vector<Block>& sketches, int threads,
                             const Observer& observer);

}  // namespace hst
