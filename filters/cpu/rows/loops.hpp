// Some per-pixel operations have a `fill_row`, in the file of this folder that has their header's name. Their own form
// hides a loop or a gather in each pixel, which suits a GPU but keeps a compiler from vectorising. The tests hold each
// to that form.
#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

#include "filters/device/pixel_op.hpp"

namespace hst::cpu {

// Calls `body(column)` for each column of the range. What it writes for one must not be read for another.
template <class Body>
void for_columns(Range columns, const Body& body) {
#pragma GCC ivdep
  for (Index column = columns.begin; column < columns.end; ++column) body(column);
}

// Sets a row to a weighted sum of rows. `term(k)` gives the weight and the row.
template <class Term>
void sum_rows(float* out, Index columns, Range terms, const Term& term) {
  std::fill_n(out, columns, 0.0F);
  for (Index k = terms.begin; k < terms.end; ++k) {
    const std::pair<float, const float*> one = term(k);
    for_columns({0, columns}, [=](Index i) { out[i] += one.first * one.second[i]; });
  }
}

// Whole rows, by the operation's own form.
template <class Op>
void map_rows(const Op op, Range lines) {  // NOLINT(performance-unnecessary-value-param): a copy cannot alias `out`.
  const int columns = static_cast<int>(op.out.shape.columns);
  Counter altered = 0;
  for (Index number = lines.begin; number < lines.end; ++number) {
    const Index plane = number / op.out.shape.rows, row = number % op.out.shape.rows;
    auto line = op.line(plane, row);
    auto* out = op.out.row(plane, row);
    int altered_here = 0;
#pragma GCC ivdep
    for (int column = 0; column < columns; ++column) {
      auto result = line(column);  // Not const, or GCC keeps it in memory and does not vectorise.
      if constexpr (CountsAltered<Op>) {
        out[column] = result.value;
        altered_here += result.altered ? 1 : 0;
      } else if constexpr (HasParts<Op>) {
        for (int k = 0; k < 3; ++k) out[k * op.part_stride + column] = result.parts[k];
      } else {
        out[column] = result;
      }
    }
    altered += altered_here;
  }
  if constexpr (CountsAltered<Op>)
    if (altered != 0) std::atomic_ref(*op.altered) += altered;
}

// The columns outside `done`, by the operation's own form.
template <class Op>
void fill_around(const Op& op, Index plane, Index row, Range done) {
  const auto line = op.line(plane, row);
  float* out = op.out.row(plane, row);
  for (const Range rest : {Range{0, done.begin}, Range{done.end, op.out.shape.columns}})
    for (Index column = rest.begin; column < rest.end; ++column) out[column] = line(static_cast<int>(column));
}

}  // namespace hst::cpu
