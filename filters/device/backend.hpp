// The operations that every device offers.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "filters/device/buffer.hpp"

namespace hst {

class Backprojector;
class Fft;
class ForwardProjector;
struct BackprojectorSpec;
struct DecodeJob;
struct DeflateJob;
struct FftShape;
struct ForwardSpec;
struct IntegrationJob;
struct MedianJob;
struct SortJob;
struct Statistics;

struct DeviceInfo {
  bool is_gpu = false;
  int ordinal = 0;
  int compute_capability = 0;  // Such as 90.
  std::string model;

  std::string name() const { return is_gpu ? concat("cuda:", ordinal) : "cpu"; }
};

// `rows` runs of `row_bytes`. Either side may be on the host or on the device. A pitch may run backwards.
struct Copy {
  void* to = nullptr;
  const void* from = nullptr;
  Index row_bytes = 0, rows = 1;
  Index to_pitch = row_bytes, from_pitch = row_bytes;
};

// What a queue on a GPU allocates for itself, at its first reduction.
inline constexpr Index gpu_scratch_bytes = 128 * kib;

// A per-pixel operation of any type, for the length of one call. pixel_op.hpp gives their form.
struct PixelJob {
  template <class Op>
  PixelJob(const Op& operation) : type(typeid(Op)), op(&operation) {}

  const std::type_info& type;
  const void* op;
};

// Counts a device's memory in use, so that tests can hold plans to their budgets.
class MemoryMeter {
 public:
  void add(Index bytes) {
    const Index used = used_ += bytes;
    for (Index peak = peak_; used > peak && !peak_.compare_exchange_weak(peak, used);) {
    }
  }
  Index peak_bytes() const { return peak_; }

 private:
  std::atomic<Index> used_ = 0, peak_ = 0;
};

// One device and one queue of work on it, for one thread at a time. Operations run in order, and may return before
// they are done. Views point into the device's memory, which on the CPU is the host's. What a back end makes, apart
// from a Buffer or another queue, uses its queue and must not outlive it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& device() const = 0;
  virtual std::unique_ptr<Backend> another_queue() = 0;
  virtual void wait() = 0;

  virtual Buffer allocate(Index bytes) = 0;
  // Host memory that the device copies to and from at full speed.
  virtual Buffer allocate_staging(Index bytes) = 0;
  virtual const MemoryMeter& memory() const = 0;
  virtual void copy(const Copy& copy) = 0;
  virtual void zero(void* data, Index bytes) = 0;

  virtual void map(const PixelJob& job) = 0;
  // One result for each plane, in the device's memory.
  virtual void statistics(View<const float> values, Statistics* results) = 0;
  virtual void median(const MedianJob& job) = 0;
  virtual void integrate(const IntegrationJob& job) = 0;
  virtual void sort_columns(const SortJob& job) = 0;
  virtual std::unique_ptr<Fft> plan_fft(const FftShape& shape) = 0;
  virtual std::unique_ptr<Backprojector> make_backprojector(const BackprojectorSpec& spec) = 0;
  // It throws, in a back end that has none.
  virtual std::unique_ptr<ForwardProjector> make_forward_projector(const ForwardSpec& spec);
  // These two are for a GPU, and throw elsewhere: the host's reading and writing threads use libraries.
  virtual void deflate(const DeflateJob& job);
  virtual void decode_blocks(const DecodeJob& job);

  // Calls `body(task, worker)` for each task below `count`. A GPU has one worker. The CPU gives each thread whole
  // tasks, with up to `workers` at a time, and runs what a task queues on that thread, so its data stay in one cache.
  virtual void for_each_task(Index count, Index workers, const std::function<void(Index task, Index worker)>& body);

  // What a thread does between these two has that name in a profiler's timeline. They nest.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}

  // These two return when the copy is done.
  template <class T>
  Buffer upload(const std::vector<T>& values) {
    Buffer buffer = allocate(std::ssize(values) * bytes_of<T>);
    copy({buffer.as<T>(), values.data(), std::ssize(values) * bytes_of<T>});
    wait();
    return buffer;
  }
  template <class T>
  std::vector<std::remove_const_t<T>> download(T* values, Index count) {
    std::vector<std::remove_const_t<T>> host(count);
    copy({host.data(), values, count * bytes_of<T>});
    wait();
    return host;
  }
};

class ProfiledRange {
 public:
  ProfiledRange(Backend& backend, const char* name) : backend_(backend) { backend.begin_range(name); }
  ~ProfiledRange() { backend_.end_range(); }
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;

 private:
  Backend& backend_;
};

}  // namespace hst
