#pragma once

#include "hst/median.hpp"
#include "io/images/image_call.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {

// Filters each frame of the input into the output, which keeps their type and shape. Gives what it found of them.
FramesInfo median_file(const ImageCall& call, const MedianFilter& filter, const Observer& observer = {});

}  // namespace hst
