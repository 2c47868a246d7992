// What each rank takes of the machine that it shares with others.
#pragma once

#include <string>
#include <vector>

#include "engine/devices/device_list.hpp"
#include "io/ranks/transport.hpp"

namespace hst {

struct GpuShare {
  std::string device;  // As --device names it.
  Index users = 1;     // Ranks that get the same.
};

// Deals the GPUs that `device` names in turn to the ranks that see the same ones. `visible` has each rank's UUIDs: a
// launcher may show each rank a GPU of its own under the same number.
std::vector<GpuShare> deal_gpus(const std::string& device, const std::vector<std::vector<std::string>>& visible);

// The UUIDs of those that this rank may get.
std::vector<std::string> gpus_to_deal(const std::string& device);

// Budgets and threads that the settings give are for each rank. Else the ranks of a machine divide what it has.
DeviceList open_rank_devices(Settings settings, const GpuShare& share, const Place& place, const Observer& observer);

}  // namespace hst
