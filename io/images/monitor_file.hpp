// What a monitor says of the beam during each frame.
#pragma once

#include <string>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// From FILE::/dataset or a text file, in the order of the frames. It refuses another count, and a reading that is not
// above 0. The files that it reads are added to `inputs`.
std::vector<double> read_monitor(const std::string& name, Index frames, std::vector<std::string>& inputs);

}  // namespace hst
