// Finds when each frame was taken.
#pragma once

#include "io/read/layouts/tracks.hpp"

namespace hst {

// Takes the first list in the groups at these paths that has a known name, a value for each frame, and never goes back.
// Each path ends in a slash, or is empty.
void find_frame_times(const h5::Node& entry, const std::vector<std::string>& paths, FoundScan& scan,
                      const Timeline& log = {});

}  // namespace hst
