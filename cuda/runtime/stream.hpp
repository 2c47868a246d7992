// What GPU operations run on.
#pragma once

#include <memory>

#include "cuda/runtime/check.hpp"
#include "cuda/runtime/device_scope.hpp"
#include "filters/device/backend.hpp"

namespace hst::gpu {

// What the streams of one GPU share.
struct Device {
  DeviceInfo info;
  int multiprocessors = 0;
  MemoryMeter meter;
};

class Stream {
 public:
  // Without a borrowed stream, it makes its own. The blocks of an urgent one start before those of others.
  Stream(std::shared_ptr<Device> device, cudaStream_t borrowed, bool is_urgent);

  cudaStream_t get() const { return stream_; }
  const std::shared_ptr<Device>& device() const { return device_; }
  // Hold this around CUDA calls.
  [[nodiscard]] DeviceScope enter() const { return DeviceScope(device_->info.ordinal); }

  // The thread sleeps meanwhile: spinning would take a core from those that read and write.
  void wait() const;

  Buffer allocate(Index bytes) const;
  Buffer allocate_pinned(Index bytes) const;
  void copy(const Copy& copy) const;
  void zero(void* data, Index bytes) const;

  // A small buffer for the operation now being queued.
  static constexpr Index scratch_bytes = gpu_scratch_bytes;
  void* scratch();

 private:
  struct Destroy {  // Unchecked: it may run during unwinding.
    int ordinal;
    void operator()(cudaStream_t stream) const noexcept;
    void operator()(cudaEvent_t event) const noexcept;
  };
  std::shared_ptr<Device> device_;
  std::unique_ptr<CUstream_st, Destroy> owned_;
  cudaStream_t stream_;
  std::unique_ptr<CUevent_st, Destroy> done_;
  Buffer scratch_;
};

}  // namespace hst::gpu
