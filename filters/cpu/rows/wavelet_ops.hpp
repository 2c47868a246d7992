// The steps of the wavelet method, which sum over rows or taps.
#pragma once

#include <algorithm>
#include <array>

#include "filters/cpu/rows/loops.hpp"
#include "filters/stages/stripes/wavelet_ops.hpp"

namespace hst::cpu {

inline void fill_row(const MixRows& op, Index plane, Index row) {
  sum_rows(op.out.row(plane, row), op.out.shape.columns, {0, op.values.shape.rows},
           [&](Index k) { return std::pair(op.matrix[row * op.values.shape.rows + k], op.values.row(plane, k)); });
}

inline std::array<float, Db5::taps> taps_of(bool high_pass) {
  std::array<float, Db5::taps> taps{};
  for (int j = 0; j < Db5::taps; ++j) taps[j] = high_pass ? Db5::high(j) : Db5::low(j);
  return taps;
}

// The sum of `term(i)` for i below `count`, unrolled so that the loop around it can be vectorised.
template <int count, class Term>
float sum_of(const Term& term) {
  float sum = 0;
#pragma GCC unroll 10
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

inline void fill_row(const WaveletSplit& op, Index plane, Index row) {
  const auto taps = taps_of(op.high_pass);
  float* out = op.out.row(plane, row);
  const Range all{0, op.out.shape.columns};
  if (op.along_angles) {
    std::array<const float*, Db5::taps> rows{};
    for (int j = 0; j < Db5::taps; ++j)
      rows[j] = op.values.row(
          plane, reflected(static_cast<int>(2 * row) - Db5::lead + j, static_cast<int>(op.values.shape.rows)));
    return for_columns(all, [=](Index i) { out[i] = sum_of<Db5::taps>([&](int j) { return taps[j] * rows[j][i]; }); });
  }
  const Range inner{Db5::lead / 2, std::max<Index>(op.values.shape.columns / 2, Db5::lead / 2)};
  const float* samples = op.values.row(plane, row);
  for_columns(inner, [=](Index i) {
    out[i] = sum_of<Db5::taps>([&](int j) { return taps[j] * samples[2 * i - Db5::lead + j]; });
  });
  fill_around(op, plane, row, inner);
}

inline void fill_row(const WaveletJoin& op, Index plane, Index row) {
  constexpr int count = Db5::taps / 2;
  std::array<std::array<float, count>, 2> taps{};  // For an even and for an odd sample.
  const auto all_taps = taps_of(op.high_pass);
  for (int j = 0; j < Db5::taps; ++j) taps[j % 2][count - 1 - j / 2] = all_taps[j];
  float* out = op.out.row(plane, row);
  const Index columns = op.out.shape.columns;
  if (!op.keep) std::fill_n(out, columns, 0.0F);
  const auto share = [factor = op.factor](const std::array<float, count>& weights, const float* band, Index stride) {
    return factor * sum_of<count>([&](int j) { return weights[j] * band[j * stride]; });
  };
  const float* band = op.band.row(plane, op.along_angles ? row / 2 : row);
  if (op.along_angles)
    return for_columns({0, columns}, [=, weights = taps[row % 2], stride = op.band.row_stride](Index i) {
      out[i] += share(weights, band + i, stride);
    });
  for_columns({0, columns / 2}, [=](Index i) {
    out[2 * i] += share(taps[0], band + i, 1);
    out[2 * i + 1] += share(taps[1], band + i, 1);
  });
  if (columns % 2 == 1) out[columns - 1] += share(taps[0], band + columns / 2, 1);
}

}  // namespace hst::cpu
