// The pixel_mask of a NeXus detector.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// Adds the masks of a detector's group to the scan's, and says whether it has any.
bool add_pixel_masks(const h5::Node& detector, FoundScan& scan);

// Those of the detector that took the scan's frames, which lie in the group at `path`.
void find_pixel_masks(const h5::Node& root, std::string path, FoundScan& scan);

// The pixels that any of the masks calls bad, as row * columns + column, ascending. One that cannot be used for frames
// of this size adds a warning.
std::vector<Index> masked_pixels(const std::vector<StackPtr>& masks, Index rows, Index columns,
                                 std::vector<std::string>& warnings);

}  // namespace hst
