#include "cuda/backend/cuda_backend.hpp"

#if HST_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include <future>

#include "cuda/runtime/cufft_library.hpp"
#include "cuda/runtime/operations.hpp"
#include "filters/device/fft.hpp"
#include "filters/project/forward.hpp"

namespace hst {
namespace {

using gpu::DeviceScope;

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::shared_ptr<gpu::Device> device, cudaStream_t borrowed, bool is_urgent)
      : stream_(std::move(device), borrowed, is_urgent) {}

  const DeviceInfo& device() const override { return stream_.device()->info; }
  // The short kernels of a reading thread must not wait for the end of a long one.
  std::unique_ptr<Backend> another_queue() override {
    return std::make_unique<CudaBackend>(stream_.device(), nullptr, true);
  }
  void wait() override { stream_.wait(); }

  Buffer allocate(Index bytes) override { return stream_.allocate(bytes); }
  Buffer allocate_staging(Index bytes) override { return stream_.allocate_pinned(bytes); }
  const MemoryMeter& memory() const override { return stream_.device()->meter; }
  void copy(const Copy& copy) override { stream_.copy(copy); }
  void zero(void* data, Index bytes) override { stream_.zero(data, bytes); }

  void map(const PixelJob& job) override {
    const DeviceScope scope = stream_.enter();
    gpu::map(stream_, job);
  }
  void statistics(View<const float> values, Statistics* results) override {
    const DeviceScope scope = stream_.enter();
    gpu::statistics(stream_, values, results);
  }
  void median(const MedianJob& job) override {
    const DeviceScope scope = stream_.enter();
    gpu::median(stream_, job);
  }
  void integrate(const IntegrationJob& job) override {
    const DeviceScope scope = stream_.enter();
    gpu::integrate(stream_, job);
  }
  void sort_columns(const SortJob& job) override {
    const DeviceScope scope = stream_.enter();
    gpu::sort_columns(stream_, job);
  }
  std::unique_ptr<Fft> plan_fft(const FftShape& shape) override {
    const DeviceScope scope = stream_.enter();
    return gpu::plan_fft(stream_, shape);
  }
  std::unique_ptr<Backprojector> make_backprojector(const BackprojectorSpec& spec) override {
    const DeviceScope scope = stream_.enter();
    if (spec.projector == Projector::tensor) return gpu::make_tensor_backprojector(stream_, spec);
    if (spec.projector == Projector::texture) return gpu::make_texture_backprojector(stream_, spec);
    return gpu::make_exact_backprojector(stream_, spec);
  }
  std::unique_ptr<ForwardProjector> make_forward_projector(const ForwardSpec& spec) override {
    const DeviceScope scope = stream_.enter();
    if (spec.projector == Projector::tensor) return gpu::make_tensor_forward_projector(stream_, spec);
    return gpu::make_texture_forward_projector(stream_, spec);
  }
  void deflate(const DeflateJob& job) override {
    const DeviceScope scope = stream_.enter();
    gpu::deflate(stream_, job);
  }
  void decode_blocks(const DecodeJob& job) override {
    const DeviceScope scope = stream_.enter();
    gpu::decode_blocks(stream_, job);
  }

#if HST_NVTX
  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }
#endif

 private:
  gpu::Stream stream_;
};

void require_gpu(int ordinal) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary)
    throw Error(concat("there is no NVIDIA driver for CUDA ", CUDART_VERSION / 1000, " or later"));
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
  if (ordinal >= count) throw Error(concat("this machine has ", count_text(count, "GPU"), ", numbered from 0"));
}

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(int ordinal, void* stream) {
  require_gpu(ordinal);
  auto cufft = std::async(std::launch::async, [] { gpu::cufft_library(); });  // While the context is created.
  cudaDeviceProp properties{};
  HST_CUDA(cudaGetDeviceProperties(&properties, ordinal));
  auto device = std::make_shared<gpu::Device>();
  device->info = {true, ordinal, 10 * properties.major + properties.minor, properties.name};
  device->multiprocessors = properties.multiProcessorCount;
  if (device->info.compute_capability < 75)
    throw Error(concat(device->info.model, " is too old: hst needs compute capability 7.5"));
  auto backend = std::make_unique<CudaBackend>(std::move(device), static_cast<cudaStream_t>(stream), false);
  cufft.get();
  return backend;
}

void wait_for_cuda_stream(int ordinal, void* stream) {
  const DeviceScope scope(ordinal);
  HST_CUDA(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
}

Index free_gpu_bytes(int ordinal) {
  const DeviceScope scope(ordinal);
  std::size_t free = 0, total = 0;
  HST_CUDA(cudaMemGetInfo(&free, &total));
  return static_cast<Index>(free);
}

}  // namespace hst
