// A back end for scan after scan: what one run allocated and planned serves the next.
#pragma once

#include <memory>

#include "engine/devices/budgets.hpp"
#include "filters/device/backend.hpp"

namespace hst {

// Buffers, queues, FFT plans and projectors go back into a pool, and come out again when the same is asked for.
class ReusingBackend final : public Backend {
 public:
  explicit ReusingBackend(std::unique_ptr<Backend> backend);
  ~ReusingBackend() override;

  // Call it before each run, and run with the budgets that it gives. They count the pool as free
  // and stay the same while the free memory roughly does, so that equal scans get equal plans. The pool keeps within
  // them, and lets go of what the last few runs did not use.
  Budgets begin_run(Budgets asked);
  // The GPU's, or the host's for the CPU; 0 before the first run.
  Index budget_bytes() const;
  // How many things the pool did not have.
  Index allocations() const;

  const DeviceInfo& device() const override { return queue_.device(); }
  std::unique_ptr<Backend> another_queue() override;
  void wait() override { queue_.wait(); }

  Buffer allocate(Index bytes) override;
  Buffer allocate_staging(Index bytes) override;
  const MemoryMeter& memory() const override { return queue_.memory(); }
  void copy(const Copy& copy) override { queue_.copy(copy); }
  void zero(void* data, Index bytes) override { queue_.zero(data, bytes); }

  void map(const PixelJob& job) override { queue_.map(job); }
  void statistics(View<const float> values, Statistics* results) override { queue_.statistics(values, results); }
  void median(const MedianJob& job) override { queue_.median(job); }
  void integrate(const IntegrationJob& job) override { queue_.integrate(job); }
  void sort_columns(const SortJob& job) override { queue_.sort_columns(job); }
  std::unique_ptr<Fft> plan_fft(const FftShape& shape) override;
  std::unique_ptr<Backprojector> make_backprojector(const BackprojectorSpec& spec) override;
  std::unique_ptr<ForwardProjector> make_forward_projector(const ForwardSpec& spec) override;
  void deflate(const DeflateJob& job) override { queue_.deflate(job); }
  void decode_blocks(const DecodeJob& job) override { queue_.decode_blocks(job); }
  void for_each_task(Index count, Index workers, const std::function<void(Index, Index)>& body) override {
    queue_.for_each_task(count, workers, body);
  }
  void begin_range(const char* name) override { queue_.begin_range(name); }
  void end_range() override { queue_.end_range(); }

 private:
  class Pool;
  ReusingBackend(std::shared_ptr<Pool> pool, Index number);
  Buffer lease_buffer(Index bytes, bool staging);

  std::shared_ptr<Pool> pool_;
  Index number_;  // Of the queue, in the pool.
  Backend& queue_;
};

}  // namespace hst
