// Finds the values that a file records for each frame: of the beam, and of what moves.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// One way in which a list may run beside the frames.
struct Timeline {
  Index length = 0;
  std::map<StackPtr, std::vector<Index>> entries;  // For each plane; -1 if it has none.
};

// Looks in and below the groups at these paths for lists as long as the projections, their stack or the writer's `log`.
void find_tracks(const h5::Node& entry, const std::vector<std::string>& paths, int levels_below, FoundScan& scan,
                 const Timeline& log = {});

}  // namespace hst
