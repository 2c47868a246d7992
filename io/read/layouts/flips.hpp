#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// McStas has the beam along z and y upwards; ESRF's older axes have it along x, and z upwards. Empty if neither is
// stated.
std::optional<bool> has_mcstas_axes(const h5::Node& entry);

// How the detector of a NeXus entry is mirrored. `detector` is a group of the entry, with a slash at its end.
void read_flips(const h5::Node& entry, const std::string& detector, FoundScan& scan);

}  // namespace hst
