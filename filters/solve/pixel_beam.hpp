// How much beam each pixel of the cleaned projections had, from 0 to 1.
#pragma once

#include "filters/stages/upright.hpp"

namespace hst {

struct PixelBeam {
  View<float> out;  // One plane: rows of the cleaned projections.
  Index first_row, row_step;
  UprightMap map;  // From those to the binned detector. What lies off it had none.
  // Some raw rows of the references. Without them, every pixel had all.
  View<const float> beam;
  Index first_raw_row, bin;
  float full_beam;

  HST_HD auto line(Index /*plane*/, Index row) const {
    return [this, at_row = static_cast<double>(first_row + row * row_step)](int column) {
      const auto u = static_cast<float>(map.u(column, at_row)), v = static_cast<float>(map.v(column, at_row));
      if (map.coverage(u, v) < 0.5F) return 0.0F;
      if (beam.data == nullptr) return 1.0F;
      const Index left = clamped<Index>(lrintf(u) * bin, 0, beam.shape.columns - bin);
      const Index top = clamped<Index>(lrintf(v) * bin - first_raw_row, 0, beam.shape.rows - bin);
      float sum = 0;
      for (Index i = 0; i < bin; ++i)
        for (Index j = 0; j < bin; ++j) sum += beam(0, top + i, left + j);
      return clamped(sum / (full_beam * static_cast<float>(bin * bin)), 0.0F, 1.0F);
    };
  }
};

using PixelBeamOps = PixelOps<PixelBeam>;

}  // namespace hst
