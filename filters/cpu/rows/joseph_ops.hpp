// The loop over planes goes outside, so that vectors run along the row.
#pragma once

#include "filters/cpu/rows/loops.hpp"
#include "filters/project/joseph_ops.hpp"

namespace hst::cpu {

inline void fill_row(const AddRays& given, Index view, Index row) {
  constexpr int pixels_together = 64;
  const AddRays op = given;  // A copy cannot alias `out`.
  const ViewRays rays = op.views[view];
  if (!rays.may_follow(op.burst.axis)) return;
  float* out = op.out.row(view, row);
  const int columns = static_cast<int>(op.out.shape.columns);
  for (int first = 0; first < columns; first += pixels_together) {
    float x[pixels_together], y[pixels_together], x_step[pixels_together], y_step[pixels_together],
        lengths[pixels_together], sums[pixels_together]{};
    int begin = INT32_MAX, end = 0;
    for (int j = 0; j < pixels_together; ++j) {
      Ray ray = rays.ray(op.burst, static_cast<float>(first + j), static_cast<float>(row));
      const bool meets = ray.begin < ray.end;
      x[j] = ray.column, y[j] = ray.row, x_step[j] = ray.column_step, y_step[j] = ray.row_step;
      lengths[j] = meets ? ray.length : 0;
      begin = std::min(begin, meets ? ray.begin : INT32_MAX);
      end = std::max(end, meets ? ray.end : 0);
    }
    const int count = std::min(pixels_together, columns - first);
    for (int k = begin; k < end; ++k)
#pragma omp simd
      for (int j = 0; j < count; ++j)
        sums[j] += op.sample(k, x[j] + static_cast<float>(k) * x_step[j], y[j] + static_cast<float>(k) * y_step[j]);
    for (int j = 0; j < count; ++j) out[first + j] += lengths[j] * sums[j];
  }
}

}  // namespace hst::cpu
