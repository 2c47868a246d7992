// The per-pixel step of phase retrieval that the ramp filter does not have too.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// Pads two projections into the real and imaginary parts of one complex image. Edge columns continue outwards.
// Rows are mirrored, or the outermost would outweigh all others on a detector shorter than the filter.
struct PackImages {
  View<float> out;
  View<const float> projections;  // An odd last one is paired with itself.
  int rows_before, columns_before;

  HST_HD Index source_row(Index row) const {
    return reflected(static_cast<int>(row) - rows_before, static_cast<int>(projections.shape.rows));
  }

  HST_HD auto line(Index plane, Index row) const {
    const float* first = projections.row(2 * plane, source_row(row));
    const Index to_second = 2 * plane + 1 < projections.shape.planes ? projections.plane_stride : 0;
    const int last = static_cast<int>(projections.shape.columns) - 1;
    return [=, shift = columns_before](int column) {
      return first[(column & 1) * to_second + clamped((column >> 1) - shift, 0, last)];
    };
  }
};

using PhaseOps = PixelOps<PackImages>;

}  // namespace hst
