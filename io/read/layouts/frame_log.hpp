// The log in which areaDetector notes each frame that it writes: its dataset, and the number that the camera gave it.
#pragma once

#include "io/read/layouts/tracks.hpp"

namespace hst {

// It has the stacks of the scan whose frames it lists one for one. `group` holds their datasets.
Timeline read_frame_log(const h5::Node& group, const FoundScan& scan);

}  // namespace hst
