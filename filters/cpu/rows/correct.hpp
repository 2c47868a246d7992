// The correction of the plain pixels, and then of the few others.
#pragma once

#include "filters/cpu/rows/loops.hpp"
#include "filters/stages/correct.hpp"

namespace hst::cpu {

template <class Raw>
void fill_row(const Correct<Raw>& op, Index plane, Index row) {
  const RawRow<Raw> from = op.raw_row(plane, row);
  float* out = op.out.row(plane, row);
  int others = 0;
#pragma GCC ivdep
  for (int column = 0; column < from.columns; ++column) {
    out[column] = from.measured(column);
    others += from.is_plain(column) ? 0 : 1;
  }
  Counter altered = 0;
  for (int column = 0; others > 0 && column < from.columns; ++column) {
    if (from.is_plain(column)) continue;
    --others;
    out[column] = from.mended(column);
    altered += from.flat(column) > 0 ? 1 : 0;
  }
  if (altered != 0 && op.counted_rows.contains(row)) std::atomic_ref(*op.altered) += altered;
  if (op.take_log) for_columns({0, from.columns}, [out](Index column) { out[column] = -logarithm(out[column]); });
}

}  // namespace hst::cpu
