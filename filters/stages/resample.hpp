// Operations that change the shape of projections.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

struct CopyValues {
  View<float> out;
  View<const float> values;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row)](int column) { return from[column]; };
  }
};

// The mean of each block of `factor` x `factor` pixels.
struct Bin {
  View<float> out;
  View<const float> values;
  int factor;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row * factor), stride = values.row_stride, side = factor](int column) {
      float sum = 0;
      for (int i = 0; i < side; ++i)
        for (int j = 0; j < side; ++j) sum += from[i * stride + Index{column} * side + j];
      return sum / static_cast<float>(side * side);
    };
  }
};

// Half acquisition: weights the columns that are seen twice, and extends the short side with zeros. The filter spreads
// values into the extension, and those must be backprojected too.
struct Widen {
  View<float> out;
  View<const float> projections;
  const float* weights;  // One for each column of `out`, 0 in the extension.
  int added_left;

  HST_HD auto line(Index plane, Index row) const {
    const int last = static_cast<int>(projections.shape.columns) - 1;
    return [=, from = projections.row(plane, row), by = weights, shift = added_left](int column) {
      return by[column] * from[clamped(column - shift, 0, last)];
    };
  }
};

using ResampleOps = PixelOps<CopyValues, Bin, Widen>;

}  // namespace hst
