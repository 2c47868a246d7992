#include "cuda/runtime/stream.hpp"

#include <algorithm>

namespace hst::gpu {

DeviceScope::DeviceScope(int ordinal) {
  int current = 0;
  HST_CUDA(cudaGetDevice(&current));
  HST_CUDA(cudaSetDevice(ordinal));
  // A thread that never chose a GPU reports number 0, and going back to that would open a context on it.
  if (current != ordinal && current != 0) previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

Stream::Stream(std::shared_ptr<Device> device, cudaStream_t borrowed) : device_(std::move(device)), stream_(borrowed) {
  const DeviceScope scope = enter();
  if (borrowed == nullptr) {
    HST_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    owned_.reset(stream_);
  }
  cudaEvent_t event{};
  HST_CUDA(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming));
  done_.reset(event);
}

void Stream::wait() const {
  const DeviceScope scope = enter();
  HST_CUDA(cudaEventRecord(done_.get(), get()));
  HST_CUDA(cudaEventSynchronize(done_.get()));
}

Buffer Stream::allocate(Index bytes) const {
  const DeviceScope scope = enter();
  void* data = nullptr;
  HST_CUDA(cudaMalloc(&data, std::max<Index>(bytes, 1)));
  device_->meter.add(bytes);
  return {data, bytes, [device = device_, bytes](void* owned) {
            cudaFree(owned);  // It waits for work that still uses the buffer.
            device->meter.add(-bytes);
          }};
}

Buffer Stream::allocate_pinned(Index bytes) const {
  const DeviceScope scope = enter();
  void* data = nullptr;
  if (const cudaError_t status = cudaHostAlloc(&data, std::max<Index>(bytes, 1), cudaHostAllocPortable);
      status != cudaSuccess) {
    cudaGetLastError();
    throw Error(concat("cannot pin ", size_text(bytes), " of host memory: ", cudaGetErrorString(status)));
  }
  return {data, bytes, [](void* owned) { cudaFreeHost(owned); }};
}

void Stream::copy(const Copy& copy) const {
  if (copy.rows == 0 || copy.row_bytes == 0) return;
  const DeviceScope scope = enter();
  constexpr Index largest_pitch = 2 * gib - 1;
  if (copy.rows == 1 || (copy.to_pitch == copy.row_bytes && copy.from_pitch == copy.row_bytes)) {
    HST_CUDA(cudaMemcpyAsync(copy.to, copy.from, copy.rows * copy.row_bytes, cudaMemcpyDefault, get()));
  } else if (std::min(copy.to_pitch, copy.from_pitch) >= copy.row_bytes &&
             std::max(copy.to_pitch, copy.from_pitch) <= largest_pitch) {
    HST_CUDA(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.row_bytes, copy.rows,
                               cudaMemcpyDefault, get()));
  } else {
    for (Index row = 0; row < copy.rows; ++row)
      this->copy({static_cast<std::byte*>(copy.to) + row * copy.to_pitch,
                  static_cast<const std::byte*>(copy.from) + row * copy.from_pitch, copy.row_bytes});
  }
}

void Stream::zero(void* data, Index bytes) const {
  const DeviceScope scope = enter();
  HST_CUDA(cudaMemsetAsync(data, 0, bytes, get()));
}

void* Stream::scratch() {
  if (scratch_.bytes() == 0) scratch_ = allocate(scratch_bytes);
  return scratch_.as<void>();
}

}  // namespace hst::gpu
