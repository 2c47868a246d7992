// The per-pixel steps of stripe removal by wavelets.
#pragma once

#include "filters/stages/stripes/vo_ops.hpp"

namespace hst {

// Daubechies' wavelet with five vanishing moments.
struct Db5 {
  static constexpr int taps = 10, lead = 8;  // Coefficient i starts at sample 2i - lead.

  HST_HD static constexpr float low(int j) {
    constexpr float values[taps] = {0.16010240F,  0.60382927F, 0.72430853F,  0.13842815F,  -0.24229489F,
                                    -0.03224487F, 0.07757149F, -0.00624149F, -0.01258075F, 0.00333573F};
    return values[j];
  }
  HST_HD static constexpr float high(int j) { return j % 2 == 0 ? low(taps - 1 - j) : -low(taps - 1 - j); }
  static constexpr Index coefficients(Index samples) { return (samples + taps - 1) / 2; }
};

// One band of one level, along the angles or along the rows.
struct WaveletSplit {
  View<float> out;
  View<const float> values;
  bool along_angles, high_pass;

  HST_HD auto line(Index plane, Index row) const {
    const int size = static_cast<int>(along_angles ? values.shape.rows : values.shape.columns);
    const Index stride = along_angles ? values.row_stride : 1;
    return [=, this, origin = values.row(plane, along_angles ? 0 : row)](int column) {
      const int first = 2 * (along_angles ? static_cast<int>(row) : column) - Db5::lead;
      const float* samples = origin + (along_angles ? column : 0);
      float sum = 0;
      for (int j = 0; j < Db5::taps; ++j)
        sum += (high_pass ? Db5::high(j) : Db5::low(j)) * samples[reflected(first + j, size) * stride];
      return sum;
    };
  }
};

// The way back for one band: out = keep * out + factor * the band's share.
struct WaveletJoin {
  View<float> out;
  View<const float> band;
  bool along_angles, high_pass, keep;
  float factor;

  HST_HD auto line(Index plane, Index row) const {
    const Index stride = along_angles ? band.row_stride : 1;
    return [=, this, own = out.row(plane, row), origin = band.row(plane, along_angles ? 0 : row)](int column) {
      const int at = along_angles ? static_cast<int>(row) : column;
      const float* coefficients = origin + (along_angles ? column : 0) + at / 2 * stride;
      float sum = 0;
      for (int i = 0; i < Db5::taps / 2; ++i) {
        const int j = Db5::lead - 2 * i;
        const float even = high_pass ? Db5::high(j) : Db5::low(j), odd = high_pass ? Db5::high(j + 1) : Db5::low(j + 1);
        sum += (at % 2 == 0 ? even : odd) * coefficients[i * stride];
      }
      return (keep ? own[column] : 0) + factor * sum;
    };
  }
};

// Each plane of `out` is the matrix times that plane of `values`.
struct MixRows {
  View<float> out;
  View<const float> values;
  const float* matrix;

  HST_HD auto line(Index plane, Index row) const {
    return [this, weights = matrix + row * values.shape.rows, image = values.row(plane, 0)](int column) {
      float sum = 0;
      for (Index k = 0; k < values.shape.rows; ++k) sum += weights[k] * image[k * values.row_stride + column];
      return sum;
    };
  }
};

using WaveletOps = PixelOps<WaveletSplit, WaveletJoin, MixRows>;

}  // namespace hst
