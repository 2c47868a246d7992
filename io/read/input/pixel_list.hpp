#pragma once

#include <string>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// A text file with a row and a column on each line, as row * columns + column. A heading may give another order.
// A position outside a frame of this size is an Error.
std::vector<Index> read_pixel_list(const std::string& file, Index rows, Index columns);

}  // namespace hst
