// The back end under test. CTest runs each test program once for each device, named in HST_TEST_DEVICE.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "filters/device/backend.hpp"

namespace hst::test {

// "cpu" or "cuda". If there is no GPU for "cuda", the program says so and exits with CTest's status for a skip.
const std::string& device_name();

Backend& backend();

// Whether this is the run for a GPU. It opens none.
bool is_gpu_run();

// The device under test; for the CPU, once for each instruction set that this machine has.
const std::vector<std::shared_ptr<Backend>>& backend_variants();

// Values on the device under test, with their shape.
template <class T>
class OnDevice {
 public:
  OnDevice(const Shape& shape, const std::vector<T>& values) : shape_(shape), buffer_(backend().upload(values)) {}
  OnDevice(const Shape& shape, T value) : OnDevice(shape, std::vector<T>(shape.size(), value)) {}

  View<T> view() const { return buffer_.view<T>(shape_); }
  T* data() const { return buffer_.as<T>(); }
  std::vector<T> values() const { return backend().download(data(), shape_.size()); }

 private:
  Shape shape_;
  Buffer buffer_;
};

// How many of a test's `count` random cases to run. For slow tools, HST_TEST_THINNING=N leaves an Nth of them.
int random_cases(int count);

// In [-1, 1): the worst case for interpolation.
std::vector<float> white_noise(Index count, unsigned seed);

inline Index random_between(std::mt19937& random, Index low, Index high) {
  return low + static_cast<Index>(random() % (high - low + 1));
}

// |got - want| / |want| in the L2 norm. NaN, which fails every comparison, if the sizes differ.
template <class Got, class Want>
double relative_error(const std::vector<Got>& got, const std::vector<Want>& want) {
  if (got.size() != want.size()) return NAN;
  double difference = 0, size = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double wanted = want[i];
    difference += (got[i] - wanted) * (got[i] - wanted);
    size += wanted * wanted;
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

}  // namespace hst::test
