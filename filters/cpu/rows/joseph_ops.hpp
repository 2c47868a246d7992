// The loop over planes goes outside, so that vectors run along the row.
#pragma once

#include "filters/base/ranges.hpp"
#include "filters/cpu/rows/loops.hpp"
#include "filters/project/joseph_ops.hpp"

namespace hst::cpu {

template <int axis>
void add_rays_along(const AddRays& given, Index view, Index row) {
  constexpr int together = 128;
  AddRays op = given;    // A copy cannot alias `out`,
  op.burst.axis = axis;  // and a constant leaves the rays no branch.
  const ViewRays rays = op.views[view];
  float* out = op.out.row(view, row);
  const int columns = static_cast<int>(op.out.shape.columns);
  for (int first = 0; first < columns; first += together) {
    const int count = std::min(together, columns - first);
    float x[together], y[together], x_step[together], y_step[together], lengths[together], sums[together]{};
    int begins[together], ends[together];
    for (int j = 0; j < count; ++j) {
      Ray ray = rays.ray(op.burst, static_cast<float>(first + j), static_cast<float>(static_cast<int>(row)));
      x[j] = ray.column, y[j] = ray.row, x_step[j] = ray.column_step, y_step[j] = ray.row_step;
      lengths[j] = ray.length, begins[j] = ray.begin, ends[j] = ray.end;
    }
    const Range meeting = trimmed({0, count}, [&](Index j) { return begins[j] < ends[j]; });
    const int left = static_cast<int>(meeting.begin) / 16 * 16, right = std::min<int>(round_up(meeting.end, 16), count);
    for (int k = 0; k < op.burst.planes.shape.planes && !meeting.empty(); ++k)
#pragma omp simd
      for (int j = left; j < right; ++j)
        sums[j] += op.sample(k, x[j] + static_cast<float>(k) * x_step[j], y[j] + static_cast<float>(k) * y_step[j]);
    for (int j = left; j < right; ++j) out[first + j] += begins[j] < ends[j] ? lengths[j] * sums[j] : 0;
  }
}

inline void fill_row(const AddRays& op, Index view, Index row) {
  if (!op.views[view].may_follow(op.burst.axis)) return;
  if (op.burst.axis == 0) add_rays_along<0>(op, view, row);
  if (op.burst.axis == 1) add_rays_along<1>(op, view, row);
  if (op.burst.axis == 2) add_rays_along<2>(op, view, row);
}

}  // namespace hst::cpu
