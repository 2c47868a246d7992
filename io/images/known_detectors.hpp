// The detectors that a calibration may give by name alone.
#pragma once

#include <optional>
#include <string>

#include "hst/index.hpp"

namespace hst {

// Without binning.
struct KnownDetector {
  Index rows = 0, columns = 0;
  double pixel_um = 0;
};

// The name is pyFAI's, in lower case and with letters and digits alone.
std::optional<KnownDetector> known_detector(std::string name);

}  // namespace hst
