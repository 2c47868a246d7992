// What hst-info says of a volume that hst made.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/jobs/volume_file.hpp"

namespace hst {

// Labels, and their values.
std::vector<std::pair<std::string, std::string>> volume_lines(const VolumeFile& file);

}  // namespace hst
