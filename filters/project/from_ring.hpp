// Takes some projections out of a ring of them.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// Projection k lies in plane k of the ring, modulo its length.
struct FromRing {
  View<float> out;
  View<const float> ring;
  Index first;
  const float* weights;  // For each plane of `out`.

  HST_HD auto line(Index plane, Index row) const {
    return [from = ring.row((first + plane) % ring.shape.planes, row), weight = weights[plane]](int column) {
      return weight * from[column];
    };
  }
};

using FromRingOps = PixelOps<FromRing>;

}  // namespace hst
