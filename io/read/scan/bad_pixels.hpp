#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// The pixels that the scan's masks mark, and those in the file `given`, if that names one. Both count in the frames as
// they are stored; the result is as in ScanInfo. The files read are added to the scan's.
std::vector<Index> find_bad_pixels(const std::string& given, FoundScan& scan);

}  // namespace hst
