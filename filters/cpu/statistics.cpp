#include "hst/statistics.hpp"
#include "filters/device/pixel_op.hpp"

#include <algorithm>
#include <vector>

#include "filters/cpu/operations.hpp"

namespace hst::cpu {
namespace {

Statistics of_run(const float* values, int count) {
  float min = INFINITY, max = -INFINITY;
  double sum = 0;
  int finite = 0;
#pragma omp simd reduction(min : min) reduction(max : max) reduction(+ : sum, finite)
  for (int i = 0; i < count; ++i) {
    const bool counts = is_finite(values[i]);
    const float for_min = counts ? values[i] : INFINITY, for_max = counts ? values[i] : -INFINITY;
    min = for_min < min ? for_min : min;
    max = for_max > max ? for_max : max;
    sum += counts ? values[i] : 0.0F;
    finite += counts ? 1 : 0;
  }
  return {min, max, sum, finite, count - finite};
}

}  // namespace

void statistics(Queue& queue, View<const float> values, Statistics* results) {
  // The shares do not depend on the number of threads, so neither does the sum's rounding.
  constexpr Index run_length = 65536, shares_wanted = 256;
  const auto [planes, rows, columns] = values.shape;
  std::fill_n(results, planes, Statistics{});
  if (values.shape.size() == 0) return;
  const Index runs_a_row = ceil_div(columns, run_length);
  const Range runs{0, rows * runs_a_row}, row{0, columns};
  const Index runs_a_share = ceil_div(runs.size(), ceil_div(shares_wanted, planes));
  const Index shares = ceil_div(runs.size(), runs_a_share);

  std::vector<Statistics> partial(planes * shares);
  queue.for_each(planes * shares, [&](auto, Index task, int) {
    const Range mine = runs.piece(task % shares, runs_a_share);
    Statistics total;
    for (Index run = mine.begin; run < mine.end; ++run) {
      const Range part = row.piece(run % runs_a_row, run_length);
      total.merge(of_run(values.row(task / shares, run / runs_a_row) + part.begin, static_cast<int>(part.size())));
    }
    partial[task] = total;
  });
  for (Index task = 0; task < std::ssize(partial); ++task) results[task / shares].merge(partial[task]);
}

}  // namespace hst::cpu
