// Runs the per-pixel operations, a few rows a turn.
#include <algorithm>

#include "filters/cpu/operations.hpp"
#include "filters/pixel_job.hpp"

namespace hst::cpu {
namespace {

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
      } else {
        out[column] = result;
      }
    }
    altered += altered_here;
  }
  if constexpr (CountsAltered<Op>)
    if (altered != 0) std::atomic_ref(*op.altered) += altered;
}

}  // namespace

void map(Queue& queue, const PixelJob& job) {
  std::visit(
      [&](const auto& op) {
        const Shape shape = op.out.shape;
        if (shape.size() == 0) return;
        constexpr Index pixels_a_turn = 16384;
        const Range lines{0, shape.planes * shape.rows};
        const Index lines_a_turn = ceil_div(pixels_a_turn, narrow<int>(shape.columns));
        queue.for_each(ceil_div(lines.size(), lines_a_turn),
                       [&](auto, Index turn, int) { map_rows(op, lines.piece(turn, lines_a_turn)); });
      },
      job.op);
}

}  // namespace hst::cpu
