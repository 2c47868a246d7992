// Time by stage, for the report.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hst {

class Stopwatch {
 public:
  // Seconds since it was made, or since the last lap.
  double lap() {
    const auto before = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(start_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Many threads may add at once.
class StageTimes {
 public:
  using List = std::vector<std::pair<std::string, double>>;

  void add(std::string_view stage, double seconds) {
    const std::lock_guard lock(mutex_);
    for (auto& [name, total] : list_)
      if (name == stage) {
        total += seconds;
        return;
      }
    list_.emplace_back(stage, seconds);
  }

  List list() const {
    const std::lock_guard lock(mutex_);
    return list_;
  }

 private:
  mutable std::mutex mutex_;
  List list_;
};

}  // namespace hst
