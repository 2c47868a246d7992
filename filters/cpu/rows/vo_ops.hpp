// The steps of Vo's method that read down columns.
#pragma once

#include <algorithm>
#include <vector>

#include "filters/cpu/queue.hpp"
#include "filters/cpu/rows/loops.hpp"
#include "filters/cpu/vectors.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/stripes/vo_ops.hpp"

namespace hst::cpu {

inline Range share_of_rows(Index rows, Index share, Index shares) {
  return {share * rows / shares, (share + 1) * rows / shares};
}

inline void fill_row(const SumRows& op, Index plane, Index row) {
  float* out = op.out.row(plane, row);
  sum_rows(out, op.out.shape.columns, share_of_rows(op.values.shape.rows, row, op.out.shape.rows),
           [&](Index k) { return std::pair(1.0F, op.values.row(plane, k)); });
  for_columns({0, op.out.shape.columns}, [out, scale = op.scale](Index i) { out[i] *= scale; });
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

// Each pixel reads some other row of its own column, so a task is a strip of columns, copied to where it fits the
// cache.
inline void map_all(Queue& queue, const Unsort& op) {
  constexpr Index strip = 32;
  const Shape shape = op.out.shape;
  const Index strips = ceil_div(shape.columns, strip);
  std::vector<std::vector<float>> rooms(queue.threads.size());
  queue.for_each(shape.planes * strips, [&](auto, Index task, int thread) {
    const Range plane = Range{0, 1}.shifted(task / strips),
                columns = Range{0, shape.columns}.piece(task % strips, strip);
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

}  // namespace hst::cpu
