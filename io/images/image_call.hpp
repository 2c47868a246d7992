// What the commands on frames have in common.
#pragma once

#include <string>

#include "hst/settings.hpp"

namespace hst {

struct ImageCall {
  std::string input;
  Settings settings;  // Only the output, overwrite, the device, the threads and the memory count.

  // 0 is one for each usable core.
  int threads() const { return static_cast<int>(settings.threads.value_or(0)); }
};

}  // namespace hst
