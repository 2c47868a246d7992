#pragma once

#include <string>
#include <vector>

#include "io/read/storage/stack.hpp"

namespace hst {

// Each page is a plane.
StackPtr open_tiff(const std::string& file);

// The pages of several files, one after another. An empty name stands for one missing frame.
StackPtr open_tiff_series(const std::string& name, const std::vector<std::string>& files);

}  // namespace hst
