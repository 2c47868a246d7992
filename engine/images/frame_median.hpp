// The median filter as a library call.
#pragma once

#include "filters/device/scratch_buffer.hpp"
#include "hst/median.hpp"

namespace hst {

// For one thread at a time. It must not outlive the back end.
class FrameMedian {
 public:
  // Throws a UsageError for a wrong window or threshold.
  FrameMedian(Backend& backend, const MedianFilter& filter);

  // Filters each plane of `in` into `out`, which has the same shape and type and lies elsewhere.
  void apply(const AnyConstView& in, const AnyView& out, Memory memory);

 private:
  Backend& backend_;
  MedianFilter filter_;
  ScratchBuffer in_, out_;
};

}  // namespace hst
