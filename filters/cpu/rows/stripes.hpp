// The steps of stripe removal that sum over rows or taps.
#pragma once

#include <algorithm>
#include <array>

#include "filters/cpu/rows/loops.hpp"
#include "filters/stripes/wavelet_ops.hpp"

namespace hst::cpu {

// Sets a row to a weighted sum of rows. `term(k)` gives the weight and the row.
template <class Term>
void sum_rows(float* out, Index columns, Range terms, const Term& term) {
  std::fill_n(out, columns, 0.0F);
  for (Index k = terms.begin; k < terms.end; ++k) {
    const std::pair<float, const float*> one = term(k);
    for_columns({0, columns}, [=](Index i) { out[i] += one.first * one.second[i]; });
  }
}

inline Range share_of_rows(Index rows, Index share, Index shares) {
  return {share * rows / shares, (share + 1) * rows / shares};
}

inline void fill_row(const SumRows& op, Index plane, Index row) {
  float* out = op.out.row(plane, row);
  sum_rows(out, op.out.shape.columns, share_of_rows(op.values.shape.rows, row, op.out.shape.rows),
           [&](Index k) { return std::pair(1.0F, op.values.row(plane, k)); });
  for_columns({0, op.out.shape.columns}, [out, scale = op.scale](Index i) { out[i] *= scale; });
}

inline void fill_row(const MixRows& op, Index plane, Index row) {
  sum_rows(op.out.row(plane, row), op.out.shape.columns, {0, op.values.shape.rows},
           [&](Index k) { return std::pair(op.matrix[row * op.values.shape.rows + k], op.values.row(plane, k)); });
}

inline void fill_row(const SumFluctuation& op, Index plane, Index row) {
  constexpr Index strip = 512;
  const Range mine = share_of_rows(op.values.shape.rows, row, op.out.shape.rows), all{0, op.out.shape.columns};
  for (Index part = 0; part < ceil_div(all.size(), strip); ++part) {
    const Range columns = all.piece(part, strip), each{0, columns.size()};
    const auto at = [&](Index k) {
      return op.values.row(plane, reflected(static_cast<int>(k), static_cast<int>(op.values.shape.rows))) +
             columns.begin;
    };
    const float* level = at(0);
    float window[strip]{}, sum[strip]{};
    for (Index k = mine.begin - 5; k < mine.begin + 5; ++k)
      for_columns(each, [&, values = at(k)](Index i) { window[i] += values[i] - level[i]; });
    for (Index k = mine.begin; k < mine.end; ++k)
      for_columns(each, [&, values = at(k), entering = at(k + 5), leaving = at(k - 5)](Index i) {
        sum[i] += fabsf(values[i] - level[i] - window[i] / 10);
        window[i] += (entering[i] - level[i]) - (leaving[i] - level[i]);
      });
    std::copy_n(sum, columns.size(), op.out.row(plane, row) + columns.begin);
  }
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
