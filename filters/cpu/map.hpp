// Runs the per-pixel operations, a few rows a task.
#pragma once

#include "filters/cpu/queue.hpp"
#include "filters/cpu/rows/loops.hpp"
#include "filters/device/kernel_table.hpp"

namespace hst::cpu {

// The header in rows/ that has them comes before this one.
template <class Op>
concept HasRowForm = requires(Op op) {
  fill_row(op, 0, 0);
};

template <class Op>
void map_all(Queue& queue, const Op& op) {
  constexpr Index pixels_a_task = 16384;
  const Shape shape = op.out.shape;
  const Range lines{0, shape.planes * shape.rows};
  const Index lines_a_task = ceil_div(pixels_a_task, narrow<int>(shape.columns));
  queue.for_each(ceil_div(lines.size(), lines_a_task), [&](auto, Index task, int) {
    const Range mine = lines.piece(task, lines_a_task);
    if constexpr (HasRowForm<Op>)
      for (Index number = mine.begin; number < mine.end; ++number)
        fill_row(op, number / shape.rows, number % shape.rows);
    else
      map_rows(op, mine);
  });
}

template <class... Ops>
KernelList<Queue> kernels_of(PixelOps<Ops...> /*list*/) {
  static const PixelKernel<Queue> kernels[] = {{typeid(Ops), [](Queue& queue, const void* untyped) {
                                                  const Ops& op = *static_cast<const Ops*>(untyped);
                                                  if (op.out.shape.size() > 0) map_all(queue, op);
                                                }}...};
  return kernels;
}

}  // namespace hst::cpu
