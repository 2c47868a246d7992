#include "filters/cpu/cpu_backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "filters/cpu/operations.hpp"
#include "filters/device/fft.hpp"
#include "filters/project/forward.hpp"

namespace hst {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(std::shared_ptr<cpu::Queue> queue) : queue_(std::move(queue)) {
    constexpr const char* isa_names[] = {"baseline instructions", "AVX2", "AVX-512"};
    device_.model =
        concat(count_text(queue_->threads.size(), "thread"), ", ", isa_names[static_cast<int>(queue_->isa)]);
  }

  const DeviceInfo& device() const override { return device_; }
  std::unique_ptr<Backend> another_queue() override { return std::make_unique<CpuBackend>(queue_); }
  void wait() override {}

  Buffer allocate(Index bytes) override { return queue_->allocate(bytes); }
  Buffer allocate_staging(Index bytes) override { return queue_->allocate(bytes); }
  const MemoryMeter& memory() const override { return *queue_->meter; }
  void copy(const Copy& copy) override {
    for (Index row = 0; row < copy.rows && copy.row_bytes > 0; ++row)
      std::memcpy(static_cast<std::byte*>(copy.to) + row * copy.to_pitch,
                  static_cast<const std::byte*>(copy.from) + row * copy.from_pitch, copy.row_bytes);
  }
  void zero(void* data, Index bytes) override { std::memset(data, 0, bytes); }

  void map(const PixelJob& job) override { cpu::map(*queue_, job); }
  void statistics(View<const float> values, Statistics* results) override { cpu::statistics(*queue_, values, results); }
  void median(const MedianJob& job) override { cpu::median(*queue_, job); }
  void integrate(const IntegrationJob& job) override { cpu::integrate(*queue_, job); }
  void sort_columns(const SortJob& job) override { cpu::sort_columns(*queue_, job); }
  std::unique_ptr<Fft> plan_fft(const FftShape& shape) override { return cpu::plan_fft(*queue_, shape); }
  std::unique_ptr<Backprojector> make_backprojector(const BackprojectorSpec& spec) override {
    if (spec.projector != Projector::exact) throw UsageError("the CPU has only the exact projector");
    if (spec.by_poses) return cpu::make_posed_backprojector(*queue_, spec);
    return spec.upright ? cpu::make_upright_backprojector(*queue_, spec)
                        : cpu::make_tilted_backprojector(*queue_, spec);
  }
  std::unique_ptr<ForwardProjector> make_forward_projector(const ForwardSpec& spec) override {
    return cpu::make_forward_projector(*queue_, spec);
  }
  void for_each_task(Index count, Index workers, const std::function<void(Index, Index)>& body) override {
    if (std::min(count, workers) == 1) return Backend::for_each_task(count, 1, body);
    std::atomic<Index> next = 0;
    queue_->threads.for_each(std::min(count, workers), [&](Index worker, int) {
      for (Index task = next++; task < count; task = next++) body(task, worker);
    });
  }

 private:
  std::shared_ptr<cpu::Queue> queue_;
  DeviceInfo device_;
};

// malloc keeps freed memory for the thread that had it, where the next pass cannot use it and no budget counts it.
void return_pages(void* data, Index bytes) {
  const Index page = sysconf(_SC_PAGESIZE), address = reinterpret_cast<std::intptr_t>(data);
  const Index skipped = round_up(address, page) - address, whole = (bytes - skipped) / page * page;
  if (whole >= 64 * kib) madvise(static_cast<std::byte*>(data) + skipped, whole, MADV_DONTNEED);  // Only a hint.
}

}  // namespace

Buffer cpu::Queue::allocate(Index bytes) const {
  // Large buffers get huge pages: a sinogram is read with strides that would miss the TLB at every step.
  constexpr Index cache_line = 64, huge_page = 2 * mib;
  const Index alignment = bytes >= 8 * huge_page ? huge_page : cache_line;
  void* data = std::aligned_alloc(alignment, round_up(std::max<Index>(bytes, 1), alignment));
  if (data == nullptr) throw Error(concat("out of host memory for a buffer of ", size_text(bytes), "; lower --memory"));
  if (alignment == huge_page) madvise(data, bytes, MADV_HUGEPAGE);  // Only a hint.
  meter->add(bytes);
  return {data, bytes, [counted = meter, bytes](void* owned) {
            return_pages(owned, bytes);
            std::free(owned);
            counted->add(-bytes);
          }};
}

Isa best_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

std::unique_ptr<Backend> make_cpu_backend(int threads, Isa isa) {
  if (isa > best_isa()) throw UsageError("this processor lacks the instruction set asked for");
  return std::make_unique<CpuBackend>(std::shared_ptr<cpu::Queue>(new cpu::Queue{isa, ThreadPool(threads)}));
}

}  // namespace hst
