// The per-pixel steps of a sharpness score.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// A Gaussian of sigma 1.5 along one axis, which keeps noise from passing for detail. Edge values continue outwards.
struct Blur {
  static constexpr int radius = 5;

  View<float> out;
  View<const float> values;
  bool down;

  HST_HD auto line(Index plane, Index row) const {
    const int last = static_cast<int>(down ? values.shape.rows : values.shape.columns) - 1;
    return [=, this, image = values.row(plane, 0)](int column) {
      constexpr float taps[] = {0.26601F, 0.21301F, 0.10936F, 0.03600F, 0.00760F, 0.00103F};
      float sum = 0;
      for (int i = -radius; i <= radius; ++i) {
        const Index at = down ? clamped(static_cast<int>(row) + i, 0, last) * values.row_stride + column
                              : row * values.row_stride + clamped(column + i, 0, last);
        sum += taps[i < 0 ? -i : i] * image[at];
      }
      return sum;
    };
  }
};

// The size of the gradient within `radius` of the axis. Elsewhere it is NaN, which the reduction skips.
struct Steepness {
  View<float> out;
  View<const float> values;  // One row and column more than `out`.
  Grid grid;
  float radius;
  bool squared;  // Else the sum of both derivatives' magnitudes.
  float scale;   // Applied first, to keep squares within the range of a float.

  HST_HD auto line(Index plane, Index row) const {
    const auto y = static_cast<float>(grid.y(row)), left = static_cast<float>(grid.left);
    const float *here = values.row(plane, row), *below = values.row(plane, row + 1);
    return [=, this, step = static_cast<float>(grid.step_x)](int column) {
      const float x = left + static_cast<float>(column) * step;
      const float across = scale * (here[column + 1] - here[column]), down = scale * (below[column] - here[column]);
      const float size = squared ? across * across + down * down : fabsf(across) + fabsf(down);
      return x * x + y * y <= radius * radius ? size : NAN;
    };
  }
};

using SharpnessOps = PixelOps<Blur, Steepness>;

}  // namespace hst
