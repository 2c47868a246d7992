// What --flats, --darks and --angles put in the place of a scan's own. The files read are added to the scan's.
#pragma once

#include "hst/source.hpp"
#include "io/read/layouts/layout.hpp"

namespace hst {

// Flats or darks from another file: those of the scan in it, or all its frames if it is no more than a stack.
// A number stands for one frame of that value.
Part<std::vector<Series>> given_references(const std::string& name, Reference kind, FoundScan& scan);

// FROM:TO, a text file, or FILE::/dataset.
StatedAngles given_angles(const std::string& text, FoundScan& scan);

}  // namespace hst
