// What this process may use of the machine.
#pragma once

#include <string>

#include "hst/index.hpp"

namespace hst {

// Cores within the affinity mask and the cgroup's quota.
int usable_cores();

// Memory that can be had without swapping, within the cgroup's limits. `system` is where /proc and /sys lie.
Index free_host_bytes(const std::string& system = "");

// Whether it has a GPU of NVIDIA's, with a driver or without.
bool has_nvidia_gpu(const std::string& system = "");

}  // namespace hst
