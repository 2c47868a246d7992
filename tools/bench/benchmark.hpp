// What the benchmarks of hst-bench share.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "filters/device/backend.hpp"
#include "hst/observer.hpp"

namespace hst::bench {

struct Result {
  std::string name;  // Such as "backproject/tensor/2048".
  double seconds = 0;
  double rate = 0;
  std::string unit;
  std::optional<double> error;  // Relative, against a double-precision reference.
  std::string beside;           // A baseline or limit from the same run,
  double beside_rate = 0;       // in the same unit.
};

class Bench {
 public:
  Bench(Backend& backend, int threads, std::vector<std::string> wanted, bool quick, Observer observer);

  Backend& backend() const { return backend_; }
  bool on_gpu() const { return backend_.device().is_gpu; }
  int threads() const { return threads_; }
  // Tiny sizes, which show that everything runs and is accurate, but not how fast it is.
  bool quick() const { return quick_; }

  // Whether --only lets this benchmark run.
  bool wants(const std::string& name) const;

  // The median of five runs after a warm-up, or of three long ones, with the wait for the device. Work that is over in
  // less than 20 ms is repeated within each run. What takes a GPU over a second is steady, and is timed once.
  double seconds(const std::function<void()>& work) const;

  // Of a copy within the device, counting bytes read and written: the limit of a kernel that memory bounds.
  double copy_bytes_a_second();

  // Prints the result, and keeps it for --json.
  void record(const Result& result);
  const std::vector<Result>& results() const { return results_; }

 private:
  Backend& backend_;
  int threads_;
  std::vector<std::string> wanted_;
  bool quick_;
  Observer observer_;
  double copy_rate_ = 0;
  std::vector<Result> results_;
};

// A file of benchmarks registers itself with `const Suite suite(its_function);`.
struct Suite {
  using Function = void (*)(Bench&);
  explicit Suite(Function function) { all().push_back(function); }
  static std::vector<Function>& all();
};

// White noise in [-1, 1), the worst case for interpolation. Any element can be computed again from its position.
float noise_at(Index position);
Buffer device_noise(Backend& backend, Index count);

class RelativeError {
 public:
  void add(double got, double want) {
    difference_ += (got - want) * (got - want);
    size_ += want * want;
  }
  double l2() const { return std::sqrt(difference_ / size_); }

 private:
  double difference_ = 0, size_ = 0;
};

}  // namespace hst::bench
