// The devices that one run shares its slabs among.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/devices/budgets.hpp"
#include "filters/device/backend.hpp"
#include "hst/observer.hpp"

namespace hst {

class ReusingBackend;

// As --device would name them, such as "cuda:0,1".
std::string joined_names(std::span<Backend* const> devices);

class DeviceList {
 public:
  // Takes the device, the budgets and the threads from the settings. auto is the first GPU and those like it, up to
  // `most` in all, or else the CPU. The observer hears of each.
  DeviceList(const Settings& settings, const Observer& observer, Index most = INT64_MAX);

  std::span<Backend* const> all() const { return pointers_; }

  // From now on, the buffers and plans of one run serve the next.
  void reuse();
  // Leaves room for other processes on the same GPUs, unless the settings gave a budget.
  void share_among(Index processes);
  // Call it before each run.
  Budgets begin_run();

 private:
  void add(std::unique_ptr<Backend> backend);
  void add_peers(Index most, const Observer& observer);

  Budgets budgets_;
  std::vector<std::unique_ptr<Backend>> backends_;
  std::vector<Backend*> pointers_;
  std::vector<ReusingBackend*> pools_;
};

}  // namespace hst
