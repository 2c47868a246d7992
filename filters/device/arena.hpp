// One code path plans and allocates: without a back end behind it, an arena only counts.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "filters/device/machine.hpp"

namespace hst {

// Memory that an arena owns. From one that only counts, `data` is null.
template <class T>
struct Allocation {
  T* data = nullptr;
  Index count = 0;

  // The check turns a wrong size into an error, where it would overwrite other memory.
  View<T> view(const Shape& shape) const {
    if (shape.size() > count) throw Error(concat("internal error: room for ", count, " must hold ", shape_text(shape)));
    return dense_view(data, shape);
  }
};

// All that it gives lasts as long as it does. What takes memory from one must do nothing else until it is used, since
// the planner makes such things many times, to count.
class Arena {
 public:
  explicit Arena(Machine machine, Backend* backend = nullptr);
  // With no budget.
  explicit Arena(Backend& backend, int threads = 1);

  const Machine& machine() const { return machine_; }
  // Null if it only counts.
  Backend* backend() const { return backend_; }
  const Footprint& footprint() const { return footprint_; }

  template <class T>
  Allocation<T> take(Index count) {
    return {static_cast<T*>(take_bytes(count * bytes_of<T>)), count};
  }

  template <class T>
  Allocation<T> take_zeros(Index count) {
    const Allocation<T> taken = take<T>(count);
    if (backend_ != nullptr) backend_->zero(taken.data, count * bytes_of<T>);
    return taken;
  }

  // `make()` gives the vector of `count` values, and is not called just to count.
  template <class T, class Make>
  Allocation<const T> upload(Index count, const Make& make) {
    T* data = take<T>(count).data;
    if (backend_ != nullptr) {
      const std::vector<T>& values = make();
      fill(data, count * bytes_of<T>, std::as_bytes(std::span(values)));
    }
    return {data, count};
  }

  // Host memory that the device copies to and from at full speed.
  Allocation<std::byte> take_staging(Index bytes);

  // Plain host memory, zeroed.
  template <class T>
  Allocation<T> take_on_host(Index count) {
    reserve_on_host(count * bytes_of<T>);
    if (backend_ == nullptr) return {nullptr, count};
    return {keep(std::make_shared<std::vector<T>>(count))->data(), count};
  }

  Fft* plan_fft(const FftShape& shape);

  // For a thing that allocates by itself. `make(backend)` gives a unique_ptr, and is not called just to count.
  template <class Thing, class Make>
  Thing* adopt(const Footprint& footprint, const Make& make) {
    footprint_ = footprint_ + footprint;
    return backend_ == nullptr ? nullptr : keep<Thing>(make(*backend_));
  }

  // For what others allocate, up to these bytes.
  void reserve_on_host(Index bytes) { footprint_.host += bytes; }
  void reserve_on_device(Index bytes) { footprint_.allowance += bytes; }

 private:
  template <class T>
  T* keep(const std::shared_ptr<T>& thing) {
    owned_.push_back(thing);
    return thing.get();
  }
  void* take_bytes(Index bytes);
  void fill(void* data, Index bytes, std::span<const std::byte> values);

  Machine machine_;
  Backend* backend_;
  Footprint footprint_;
  std::vector<std::shared_ptr<void>> owned_;
};

// What making a `Thing` from an arena and these arguments takes.
template <class Thing, class... Arguments>
Footprint footprint_of(const Machine& machine, const Arguments&... arguments) {
  Arena counter(machine);
  [[maybe_unused]] const Thing thing(counter, arguments...);
  return counter.footprint();
}

}  // namespace hst
