// A pass over a stack of any size, in which reading, computing and writing overlap.
#pragma once

#include <functional>
#include <optional>

#include "filters/device/backend.hpp"
#include "hst/any_view.hpp"
#include "hst/observer.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {

// What the commands on frames have in common.
struct ImageCall {
  std::string input, output;
  bool overwrite = false;
  std::string device = "auto";
  int threads = 0;              // 0 is one for each usable core.
  std::optional<Index> memory;  // For the frames in flight; by default, half of what is free.
};

// Each of several threads reads some frames, waits for its turn to compute, and writes the results.
class FrameStream {
 public:
  // Both get host memory. Only one thread computes at a time; many write at once, in any order.
  using Compute = std::function<void(const AnyConstView& frames, std::byte* results)>;
  using Write = std::function<void(Range frames, const std::byte* results)>;

  // Only plans, and refuses frames that do not fit the memory. Each frame gives `result_bytes`.
  FrameStream(const Frames& frames, Index result_bytes, const ImageCall& call);

  // The first error, or a Cancelled, stops all threads and is thrown here.
  void run(Backend& backend, const Compute& compute, const Write& write, const Observer& observer) const;

 private:
  const Frames& frames_;
  Index frame_bytes_, result_bytes_;
  Index frames_a_step_ = 1, frames_a_read_ = 1;
  int workers_ = 1;
};

}  // namespace hst
