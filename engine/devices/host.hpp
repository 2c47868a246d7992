// What this process may use of the machine.
#pragma once

#include "hst/index.hpp"

namespace hst {

// Cores within the affinity mask and the cgroup's quota.
int usable_cores();

// Memory that can be had without swapping, within the cgroup's limit.
Index free_host_bytes();

}  // namespace hst
