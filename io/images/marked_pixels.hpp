// The pixels that a detector marks in its frames, by values that no count has.
#pragma once

#include "hst/integrator.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {

// Whether negative values are marks, as far as the first frame tells. Where a dark was subtracted, they are noise.
bool marks_by_negative_values(const Frames& frames);

// Those of one frame, without those that the corrections leave out anyway.
Index count_marked_pixels(const Frames& frames, Index frame, const Corrections& corrections);

}  // namespace hst
