// To and from the layouts of the Fourier transforms.
#pragma once

#include <algorithm>
#include <utility>

#include "filters/cpu/rows/loops.hpp"
#include "filters/stages/pack.hpp"

namespace hst::cpu {

inline void fill_pairs(float* out, Range pairs, float first, float second) {
  for_columns(pairs, [=](Index i) {
    out[2 * i] = first;
    out[2 * i + 1] = second;
  });
}

inline void interleave(float* out, const float* first, const float* second, Index count) {
  for_columns({0, count}, [=](Index i) {
    out[2 * i] = first[i];
    out[2 * i + 1] = second[i];
  });
}

inline void fill_row(const Pack& op, Index plane, Index row) {
  const bool interleaved = op.layout == FftLayout::interleaved;
  const Index parts = interleaved ? 2 : 1, length = op.out.shape.columns / parts, count = op.rows.shape.columns;
  if (parts * (row + 1) > op.rows.shape.rows || count > length) return fill_around(op, plane, row, {});
  const float *first = op.rows.row(plane, parts * row), *second = op.rows.row(plane, parts * (row + 1) - 1);
  float* out = op.out.row(plane, row);
  interleaved ? interleave(out, first, second, count) : void(std::copy_n(first, count, out));
  const Index middle = (count + length) / 2;
  for (const auto& [pad, edge] : {std::pair{Range{count, middle}, count - 1}, {Range{middle, length}, 0}}) {
    const auto value = [&, at = edge](const float* samples) { return op.padding == Padding::edge ? samples[at] : 0; };
    interleaved ? fill_pairs(out, pad, value(first), value(second))
                : std::fill(out + pad.begin, out + pad.end, value(first));
  }
}

inline void fill_row(const Unpack& op, Index plane, Index row) {
  const bool interleaved = op.layout == FftLayout::interleaved;
  const float* samples = interleaved ? op.packed.row(plane, row / 2) + row % 2 : op.packed.row(plane, row);
  const float factor = op.row_weights != nullptr ? op.scaling * op.row_weights[row] : op.scaling;
  float* out = op.out.row(plane, row);
  if (interleaved) return for_columns({0, op.out.shape.columns}, [=](Index i) { out[i] = samples[2 * i] * factor; });
  for_columns({0, op.out.shape.columns}, [=](Index i) { out[i] = samples[i] * factor; });
}

}  // namespace hst::cpu
