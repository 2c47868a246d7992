// A pass over a stack of frames of any length, through the pipeline that scans take.
#pragma once

#include "engine/job/plan.hpp"
#include "hst/observer.hpp"
#include "hst/source.hpp"

namespace hst {

class FramePass {
 public:
  // Gets frames and room for their results, both on the device, and only joins the queue.
  using Compute = std::function<void(const AnyConstView& frames, std::byte* results)>;
  // Gets what Compute gave, in host memory. Many threads call it at once, in any order.
  using Write = std::function<void(Range frames, const std::byte* results)>;

  // Only plans, and refuses frames that do not fit. They are the source's projections, and each gives `result_bytes`.
  FramePass(const Source& source, Index result_bytes, Machine machine);

  // The first error, or a Cancelled, stops all threads and is thrown here.
  void run(Backend& backend, const Compute& compute, const Write& write, const Observer& observer) const;

 private:
  // Sizes the rings.
  Footprint footprint_with(Index batch_size, Index slots);

  const Source& source_;
  Index result_bytes_;
  Machine machine_;
  Index batch_size_ = 1;
  Ring loads_, results_;
};

}  // namespace hst
