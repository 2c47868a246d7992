// The whole volume, made on a thread of its own, so that it does not depend on any connection.
#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "io/base/json_text.hpp"

namespace hst::view {

// Any thread may call it.
class WholeRun {
 public:
  // Refused while one is running.
  void start(const std::string& scan, const Settings& settings);
  void cancel();
  Json state() const;

 private:
  void run(const std::string& scan, const Settings& settings, const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::string status_ = "idle", message_;
  std::vector<std::string> warnings_;
  Index done_ = 0, total_ = 0;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace hst::view
