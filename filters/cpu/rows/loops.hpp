// Some per-pixel operations have a `fill_row` in this folder, which does a whole row. Their own form hides a loop or a
// gather in each pixel, which suits a GPU but keeps a compiler from vectorising. The tests hold each to that form.
#pragma once

#include "filters/base/index.hpp"

namespace hst::cpu {

// Calls `body(column)` for each column of the range. What it writes for one must not be read for another.
template <class Body>
void for_columns(Range columns, const Body& body) {
#pragma GCC ivdep
  for (Index column = columns.begin; column < columns.end; ++column) body(column);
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
