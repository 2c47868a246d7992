#pragma once

#include "io/read/input/ini_file.hpp"
#include "io/read/layouts/layout.hpp"

namespace hst {

// The flat of frames that a scanner has corrected: the level that it states, or else the brightest that they show.
Part<std::vector<Series>> flat_of_white_level(const IniValue& stated, const Series& projections);

}  // namespace hst
