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

// Deals the GPUs that `device` names, of the `gpus` that the machine has, to its ranks in turn.
GpuShare deal_gpus(const std::string& device, int gpus, const Place& place);

// Budgets and threads that the settings give are for each rank. Else the ranks of a machine divide what it has.
DeviceList open_rank_devices(Settings settings, const Place& place, const Observer& observer);

}  // namespace hst
