#include "engine/devices/budgets.hpp"

#include <algorithm>

#include "engine/devices/host.hpp"
#include "engine/devices/open_device.hpp"

namespace hst {

Machine machine_of(std::span<Backend* const> devices, const Budgets& budgets) {
  Machine machine{.device = devices.front()->device(), .devices = std::ssize(devices)};
  machine.threads = static_cast<int>(budgets.threads ? *budgets.threads : usable_cores());
  machine.host_bytes = budgets.host_bytes ? *budgets.host_bytes : usable_host_bytes();
  if (!machine.device.is_gpu) return machine;
  // One plan must suit every GPU, and one that is listed twice holds two sets of buffers.
  machine.device_bytes = INT64_MAX;
  for (const Backend* gpu : devices) {
    const DeviceInfo& info = gpu->device();
    const Index listed = std::count_if(devices.begin(), devices.end(),
                                       [&](const Backend* other) { return other->device().ordinal == info.ordinal; });
    const Index budget = std::min(usable_bytes(*gpu), budgets.gpu_bytes.value_or(INT64_MAX));
    machine.device_bytes = std::min(machine.device_bytes, budget / listed);
    machine.device.compute_capability = std::min(machine.device.compute_capability, info.compute_capability);
  }
  return machine;
}

}  // namespace hst
