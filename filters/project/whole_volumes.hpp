// Backprojection of whole stacks into whole volumes, for callers that have no Job.
#pragma once

#include <vector>

#include "filters/project/backprojector.hpp"

namespace hst {

// The planes of a volume that is centred on the axis.
inline std::vector<Plane> centred_planes(const Axis& axis, Index depth) {
  std::vector<Plane> planes(depth);
  for (Index slice = 0; slice < depth; ++slice) planes[slice] = {axis, slice - (depth - 1) / 2.0};
  return planes;
}

// Whether each of these planes is one row of the detector.
inline bool rows_are_planes(const Axis& axis, Index rows, Index depth) {
  return axis.tilt_deg == 0 && axis.roll_deg == 0 && depth == rows && axis.center_row == (rows - 1) / 2.0;
}

}  // namespace hst
