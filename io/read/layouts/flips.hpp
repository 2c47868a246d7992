#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// How the detector of a NeXus entry is mirrored. `detector` is a group of the entry, with a slash at its end.
void read_flips(const h5::Node& entry, const std::string& detector, FoundScan& scan);

}  // namespace hst
