// A sink that keeps the volume in host memory.
#pragma once

#include <cstring>
#include <vector>

#include "hst/error.hpp"
#include "hst/sink.hpp"

namespace hst {

// T is the C++ type of the volume's dtype.
template <class T = float>
class MemoryVolume : public Sink {
 public:
  void begin(const VolumeInfo& volume) override {
    if (!visit_type(volume.type, [](auto sample) { return std::is_same_v<decltype(sample), T>; }))
      throw UsageError(concat("this MemoryVolume cannot hold ", name_of(volume.type)));
    shape_ = volume.shape;
    values_.assign(shape_.size(), T{});
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    std::memcpy(dense_view(values_.data(), shape_).row(slice, rows.begin), samples.data(), samples.size());
  }

  const std::vector<T>& values() const { return values_; }
  View<const T> view() const { return dense_view(values_.data(), shape_); }

 private:
  Shape shape_;
  std::vector<T> values_;
};

}  // namespace hst
