// Runs the per-pixel operations, a few rows a turn.
#include <algorithm>
#include <vector>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/rows/packing.hpp"
#include "filters/cpu/rows/stripes.hpp"
#include "filters/cpu/rows/turn.hpp"
#include "filters/cpu/vectors.hpp"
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

template <class Op>
concept HasRowForm = requires(Op op) {
  fill_row(op, 0, 0);
};

template <class Op>
void map_all(Queue& queue, const Op& op) {
  constexpr Index pixels_a_turn = 16384;
  const Shape shape = op.out.shape;
  const Range lines{0, shape.planes * shape.rows};
  const Index lines_a_turn = ceil_div(pixels_a_turn, narrow<int>(shape.columns));
  queue.for_each(ceil_div(lines.size(), lines_a_turn), [&](auto, Index turn, int) {
    const Range mine = lines.piece(turn, lines_a_turn);
    if constexpr (HasRowForm<Op>)
      for (Index number = mine.begin; number < mine.end; ++number)
        fill_row(op, number / shape.rows, number % shape.rows);
    else
      map_rows(op, mine);
  });
}

// Each pixel reads some other row of its own column, so a turn is a strip of columns, copied to where it fits the
// cache.
void map_all(Queue& queue, const Unsort& op) {
  constexpr Index strip = 32;
  const Shape shape = op.out.shape;
  const Index strips = ceil_div(shape.columns, strip);
  std::vector<std::vector<float>> rooms(queue.threads.size());
  queue.for_each(shape.planes * strips, [&](auto, Index turn, int thread) {
    const Range plane = Range{0, 1}.shifted(turn / strips),
                columns = Range{0, shape.columns}.piece(turn % strips, strip);
    rooms[thread].resize(shape.rows * strip);
    const View<float> near = dense_view(rooms[thread].data(), {1, shape.rows, columns.size()});
    const CopyValues copy{near, op.sorted.planes(plane).columns(columns)};
    const Unsort unsort{op.out.planes(plane).columns(columns), near, op.ranks.planes(plane).columns(columns)};
    for (Index row = 0; row < shape.rows; ++row) {
      fetch_ahead(op.sorted.planes(plane).columns(columns), row);
      map_rows(copy, {row, row + 1});
    }
    for (Index row = 0; row < shape.rows; ++row) {
      fetch_ahead(unsort.ranks, row);
      fetch_ahead(unsort.out, row);
      map_rows(unsort, {row, row + 1});
    }
  });
}

}  // namespace

void map(Queue& queue, const PixelJob& job) {
  std::visit(
      [&](const auto& op) {
        if (op.out.shape.size() > 0) map_all(queue, op);
      },
      job.op);
}

}  // namespace hst::cpu
