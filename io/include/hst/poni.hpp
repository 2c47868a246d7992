// pyFAI's calibration files, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "hst/diffraction.hpp"

namespace hst {

struct PoniFile {
  std::string name;  // For messages.
  std::string text;
  Calibration calibration;
  std::optional<std::array<Index, 2>> detector_shape;  // Rows and columns.
};

// What is missing, wrong or not supported is an Error that names the file and the key.
PoniFile read_poni(const std::string& path);
PoniFile parse_poni(std::string_view text, const std::string& name);

}  // namespace hst
