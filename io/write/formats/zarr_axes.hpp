// What the dimensions of an OME-Zarr output stand for.
#pragma once

#include <string>
#include <vector>

#include "hst/sink.hpp"

namespace hst {

struct ZarrAxis {
  std::string name, type, unit;
  double first = 0, step = 1;
};

// Of the finest level.
std::vector<ZarrAxis> zarr_axes(const VolumeInfo& volume);

}  // namespace hst
