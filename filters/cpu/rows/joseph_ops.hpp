// The loop over planes or projections goes outside, so that vectors run along the row.
#pragma once

#include "filters/cpu/rows/loops.hpp"
#include "filters/project/joseph_ops.hpp"

namespace hst::cpu {

inline constexpr int pixels_together = 64;

inline void fill_row(const AddRays& given, Index view, Index row) {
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

// Vectors find the weights, and the values are then fetched one by one.
inline void fill_row(const GatherShadows& given, Index plane, Index row) {
  const GatherShadows op = given;
  const int columns = static_cast<int>(op.out.shape.columns);
  for (int first = 0; first < columns; first += pixels_together) {
    const int count = std::min(pixels_together, columns - first);
    float sums[pixels_together]{};
    for (Index view = 0; view < op.projections.shape.planes; ++view) {
      const ViewRays rays = op.views[view];
      const float* image = op.projections.row(view, 0);
      const Triple start = op.voxel_at(plane, row, first);
      const auto voxel = [&](int j) { return Triple{start.slice, start.row, start.column + static_cast<float>(j)}; };
      int left[pixels_together], top[pixels_together], wide[pixels_together], high[pixels_together], most_wide = 0,
                                                                                                     most_high = 0;
      for (int j = 0; j < count; ++j) {
        ViewRays::Shadow shadow = op.shadow(rays, voxel(j));
        left[j] = shadow.left, top[j] = shadow.top, wide[j] = shadow.columns, high[j] = shadow.rows;
        most_wide = std::max(most_wide, shadow.columns);
        most_high = std::max(most_high, shadow.rows);
      }
      for (int tap = 0; tap < most_wide * most_high; ++tap) {
        const int down = tap / most_wide, across = tap % most_wide;
        Index offsets[pixels_together];
        float weights[pixels_together];
        for (int j = 0; j < count; ++j) {
          const int u = left[j] + across, v = top[j] + down;
          const float weight = rays.weight(voxel(j), static_cast<float>(u), static_cast<float>(v));
          const bool covers = std::min(wide[j] - across, high[j] - down) > 0;
          offsets[j] = (covers ? v : 0) * op.projections.row_stride + (covers ? u : 0);
          weights[j] = covers ? weight : 0;
        }
        for (int j = 0; j < count; ++j) sums[j] += weights[j] * image[offsets[j]];
      }
    }
    for (int j = 0; j < count; ++j) op.out(plane, row, first + j) += sums[j];
  }
}

}  // namespace hst::cpu
