// The median's kernels. Each only enqueues, and takes a valid job that is not empty.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "hst/median.hpp"

namespace hst::gpu {

// These two return false, and do nothing, for a job that is not theirs.
bool median_of_nine_floats(Stream& stream, const MedianJob& job);
bool median_by_network(Stream& stream, const MedianJob& job);

void median_by_rank(Stream& stream, const MedianJob& job);

}  // namespace hst::gpu
