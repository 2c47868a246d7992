#pragma once

#include "filters/cpu/rows/loops.hpp"
#include "filters/solve/formulas.hpp"

namespace hst::cpu {

template <class Formula>
void fill_row(const SumDown<Formula>& op, Index plane, Index first) {
  float* out = op.out.row(plane, first);
  std::fill_n(out, op.out.shape.columns, 0.0F);
  for (Index row = first; row < op.terms.in[0].shape.rows; row += op.out.shape.rows) {
    const auto term = op.terms.line(plane, row);
    const int columns = static_cast<int>(op.out.shape.columns);
#pragma GCC ivdep
    for (int column = 0; column < columns; ++column) out[column] += term(column);
  }
}

}  // namespace hst::cpu
