#pragma once

#include <limits>

#include "filters/device/backend.hpp"
#include "hst/observer.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {

// Of the finite samples. A long double holds any sample exactly, 64-bit integers too.
struct FrameStatistics {
  long double min = std::numeric_limits<long double>::infinity(), max = -min, sum = 0;
  Index finite = 0, non_finite = 0;
};

// The device reduces the types that a float holds exactly; the reading threads reduce the wider ones themselves.
FrameStatistics measure(const Frames& frames, Backend& backend, const Observer& observer);

}  // namespace hst
