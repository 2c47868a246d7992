// The loop over projections goes outside. Vectors find the weights along the row, and the values are then fetched one
// by one.
#pragma once

#include "filters/cpu/rows/loops.hpp"
#include "filters/project/shadow_ops.hpp"

namespace hst::cpu {

template <int axis>
void fill_row(const GatherShadows<axis>& given, Index plane, Index row) {
  constexpr int together = 32;
  const GatherShadows<axis> op = given;  // A copy cannot alias `out`.
  const int columns = static_cast<int>(op.out.shape.columns), stride = static_cast<int>(op.weighted.row_stride);
  for (int first = 0; first < columns; first += together) {
    const int count = std::min(together, columns - first);
    float sums[together]{};
    for (Index view = 0; view < op.weighted.shape.planes; ++view) {
      const ViewRays rays = op.views[view];
      if (!rays.may_follow(axis)) continue;
      // By field, for the vectors.
      int offsets[together], wide[together], high[together], most_wide = 0, most_high = 0;
      float du[together], dv[together], along[together], slopes[4][together];
      for (int j = 0; j < together; ++j) {
        Shadow<axis> own =
            op.shadow(rays, static_cast<int>(plane), static_cast<int>(row), first + std::min(j, count - 1));
        offsets[j] = own.top * stride + own.left, wide[j] = own.columns, high[j] = own.rows;
        du[j] = own.du, dv[j] = own.dv, along[j] = own.along;
        slopes[0][j] = own.u_by_one, slopes[1][j] = own.u_by_other, slopes[2][j] = own.v_by_one,
        slopes[3][j] = own.v_by_other;
        most_wide = std::max(most_wide, own.columns);
        most_high = std::max(most_high, own.rows);
      }
      const float* image = op.weighted.row(view, 0);
      for (int down = 0; down < most_high; ++down)
        for (int right = 0; right < most_wide; ++right) {
          int places[together];
          float weights[together];
          for (int j = 0; j < together; ++j) {
            const bool covers = std::min(wide[j] - right, high[j] - down) > 0;
            const float weight =
                Shadow<axis>{0, 0, 0, 0, 0, 0, along[j], slopes[0][j], slopes[1][j], slopes[2][j], slopes[3][j]}.weight(
                    rays, du[j] + static_cast<float>(right), dv[j] + static_cast<float>(down));
            weights[j] = covers ? weight : 0;
            places[j] = covers ? offsets[j] + down * stride + right : 0;
          }
          for (int j = 0; j < together; ++j) sums[j] += weights[j] * image[places[j]];
        }
    }
    for (int j = 0; j < count; ++j) op.out(plane, row, first + j) += sums[j];
  }
}

}  // namespace hst::cpu
