// pyFAI's calibration files, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "hst/diffraction.hpp"
#include "hst/observer.hpp"

namespace hst {

struct PoniFile {
  std::string name;  // For messages.
  std::string text;
  Calibration calibration;
  std::optional<std::array<Index, 2>> detector_shape;  // Rows and columns.
  std::string detector{};                              // Its name, as stated.
};

// What is missing, wrong or not supported is an Error that names the file and the key.
PoniFile read_poni(const std::string& path);
PoniFile parse_poni(std::string_view text, const std::string& name);

// The calibration for frames of this size. Unless the file states its max_shape, they are held against the shape of the
// detector that it names: binned ones get larger pixels, and the observer is warned of that or of any other misfit.
Calibration calibration_for(const PoniFile& file, Index rows, Index columns, const Observer& observer = {});

}  // namespace hst
