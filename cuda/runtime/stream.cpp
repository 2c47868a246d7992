#include "cuda/runtime/stream.hpp"

#include <algorithm>

namespace hst::gpu {

void Stream::Destroy::operator()(cudaStream_t stream) const noexcept {
  const DeviceScope scope(ordinal, std::nothrow);
  cudaStreamDestroy(stream);
}

void Stream::Destroy::operator()(cudaEvent_t event) const noexcept {
  const DeviceScope scope(ordinal, std::nothrow);
  cudaEventDestroy(event);
}

Stream::Stream(std::shared_ptr<Device> device, cudaStream_t borrowed, bool is_urgent)
    : device_(std::move(device)),
      owned_(nullptr, Destroy{device_->info.ordinal}),
      stream_(borrowed),
      done_(nullptr, Destroy{device_->info.ordinal}) {
  const DeviceScope scope = enter();
  if (borrowed == nullptr) {
    HST_CUDA(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, is_urgent ? -1 : 0));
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
            const DeviceScope freeing(device->info.ordinal, std::nothrow);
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
  return {data, bytes, [ordinal = device_->info.ordinal](void* owned) {
            const DeviceScope freeing(ordinal, std::nothrow);
            cudaFreeHost(owned);
          }};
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
