// What is asked of an output.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hst/index.hpp"

namespace hst {

struct OutputRequest {
  std::string name;                 // It picks the format.
  std::vector<std::string> inputs;  // Files that the run reads: never overwritten.
  bool overwrite = false, resume = false;
  std::optional<Index> parts;
  bool single_image = false;  // Store one slice with two dimensions.
  std::string scan;           // As the user named it. It is recorded, and --resume tells scans in one file apart by it.
  Index writers = 1;          // Processes that write slices, which may be on different machines.
};

}  // namespace hst
