// What the descriptions of ImageJ, tifffile and OME say of a TIFF's pages.
#pragma once

#include <string_view>

#include "hst/index.hpp"

namespace hst {

struct DescribedPlanes {
  Index count = 0;              // From the described page on; 0 if it is not said.
  bool may_lack_pages = false;  // The others may follow that page's samples, with no tags of their own.
  bool opens_series = false;    // Further series may follow, each with its description.
  Index in_set = 0;             // If other files hold more of them, the count in all files.
};

// For a page of this size. Throws a UsageError for a count that cannot be.
DescribedPlanes described_planes(std::string_view description, Index rows, Index columns);

}  // namespace hst
