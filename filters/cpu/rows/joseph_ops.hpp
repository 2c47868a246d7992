// The loop over planes or projections goes outside, so that vectors run along the row.
#pragma once

#include "filters/cpu/rows/loops.hpp"
#include "filters/project/joseph_ops.hpp"

namespace hst::cpu {

inline void fill_row(const AddRays& given, Index view, Index row) {
  const AddRays op = given;  // A copy cannot alias `out`.
  const Crossing crossing = op.crossings[view];
  if (crossing.axis != op.burst.axis) return;
  float* out = op.out.row(view, row);
  const float v = static_cast<float>(row) - op.center_row;
  const float x_step = crossing.column.per_u, y_step = crossing.row.per_u;
  for (int k = 0; k < op.burst.planes.shape.planes; ++k) {
    const float x = crossing.column_at(op.burst, -op.center, v) + static_cast<float>(k) * crossing.column.per_plane;
    const float y = crossing.row_at(op.burst, -op.center, v) + static_cast<float>(k) * crossing.row.per_plane;
    float begin = 0, end = static_cast<float>(op.out.shape.columns);
    Crossing::keep_inside(x, x_step, op.burst.planes.shape.columns, begin, end);
    Crossing::keep_inside(y, y_step, op.burst.planes.shape.rows, begin, end);
#pragma omp simd
    for (int u = static_cast<int>(begin); u < static_cast<int>(end); ++u)
      out[u] += crossing.length * op.sample(k, x + static_cast<float>(u) * x_step, y + static_cast<float>(u) * y_step);
  }
}

template <int taps>
void fill_row(const GatherShadows<taps>& given, Index plane, Index row) {
  const GatherShadows<taps> op = given;
  float* out = op.out.row(plane, row);
  const int columns = static_cast<int>(op.out.shape.columns);
  if (!op.cumulate) std::fill_n(out, columns, 0.0F);
  const float z = op.first_z + static_cast<float>(plane), i = op.from_middle(row, op.out.shape.rows),
              left = op.from_middle(0, columns);
  for (Index view = 0; view < op.projections.shape.planes; ++view) {
    const Shadow shadow = op.shadows[view];
    const float* image = op.projections.row(view, 0);
    // Vectors find the taps, which are then fetched one by one.
    constexpr int run = 64;
    for (int first = 0; first < columns; first += run) {
      Index offsets[taps * taps][run];
      float weights[taps * taps][run];
      for (int j = 0; j < run; ++j)
        op.for_each_tap(shadow, z, i, left + static_cast<float>(first + j), [&](int tap, int v, int u, float weight) {
          offsets[tap][j] = v * op.projections.row_stride + u;
          weights[tap][j] = weight;
        });
      for (int j = 0; j < std::min(run, columns - first); ++j) {
        float sum = 0;
#pragma GCC unroll 9
        for (int tap = 0; tap < taps * taps; ++tap) sum += weights[tap][j] * image[offsets[tap][j]];
        out[first + j] += sum;
      }
    }
  }
}

}  // namespace hst::cpu
