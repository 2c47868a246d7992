// What is asked of an output.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hst/settings.hpp"

namespace hst {

struct OutputRequest {
  std::string name;                 // It picks the format.
  std::vector<std::string> inputs;  // Files that the run reads: never overwritten.
  bool overwrite = false, resume = false;
  std::optional<Index> parts;
  bool single_image = false;  // Store one slice with two dimensions.
  std::string scan;           // As the user named it. It is recorded, and --resume tells scans in one file apart by it.
  Index writers = 1;          // Processes that write slices, which may be on different machines.

  // They may come through a pipe, so the inputs do not tell them.
  std::vector<double> angles_deg;
  std::vector<Index> bad_pixels;
  std::optional<Settings> asked;  // As the call gave them, before any search. A series needs them.
};

}  // namespace hst
