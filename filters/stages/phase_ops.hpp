// The per-pixel step of phase retrieval that the ramp filter does not have too.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// Pads two projections into the real and imaginary parts of one complex image. Edge values continue outwards.
struct PackImages {
  View<float> out;
  View<const float> projections;  // An odd last one is paired with itself.
  int rows_before, columns_before;

  HST_HD auto line(Index plane, Index row) const {
    const float* first = projections.row(2 * plane, clamped<Index>(row - rows_before, 0, projections.shape.rows - 1));
    const Index to_second = 2 * plane + 1 < projections.shape.planes ? projections.plane_stride : 0;
    const int last = static_cast<int>(projections.shape.columns) - 1;
    return [=, shift = columns_before](int column) {
      return first[(column & 1) * to_second + clamped((column >> 1) - shift, 0, last)];
    };
  }
};

using PhaseOps = PixelOps<PackImages>;

}  // namespace hst
