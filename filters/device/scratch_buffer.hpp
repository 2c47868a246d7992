// Frames on their way between the caller's memory and a GPU's.
#pragma once

#include "filters/device/backend.hpp"
#include "hst/any_view.hpp"

namespace hst {

// Where the samples of a call lie. With host memory, a call returns when its results are there. With device memory,
// it only joins the back end's queue. On the CPU the two are the same.
enum class Memory { host, device };

// A buffer on the device that grows to what is asked of it. Copies only join the queue.
class ScratchBuffer {
 public:
  explicit ScratchBuffer(Backend& backend) : backend_(backend) {}

  static bool is_needed(const Backend& backend, Memory memory) {
    return memory == Memory::host && backend.device().is_gpu;
  }
  // How many frames to pass through at a time, so that a stack of any size fits.
  static Index frames_at_once(const AnyConstView& frames);

  // The view lasts until the next call.
  AnyView room_for(SampleType type, const Shape& shape);
  AnyConstView upload(const AnyConstView& frames);
  // From the start of the buffer.
  void download(const AnyView& frames);

 private:
  Backend& backend_;
  Buffer buffer_;
};

}  // namespace hst
