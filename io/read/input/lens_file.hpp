// The coefficients of a lens, as Discorpy saves them.
#pragma once

#include <string>

#include "hst/settings.hpp"

namespace hst {

Distortion read_lens_file(const std::string& file);

}  // namespace hst
