// What a run may use of its devices.
#pragma once

#include <optional>
#include <span>

#include "filters/device/machine.hpp"
#include "hst/settings.hpp"

namespace hst {

// What is empty is what the machine has free.
struct Budgets {
  std::optional<Index> host_bytes, gpu_bytes, threads;

  static Budgets of(const Settings& settings) {
    return {settings.memory_bytes, settings.gpu_memory_bytes, settings.threads};
  }
};

Machine machine_of(std::span<Backend* const> devices, const Budgets& budgets);

}  // namespace hst
