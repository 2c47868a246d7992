// The transform and its transpose in float, for any parallel geometry and any device.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/project/joseph.hpp"

namespace hst {

// Zeros around a staged plane, one before and two after, so that a clamped position needs no other check.
inline constexpr int staged_border = 3;

struct StageBurst {
  View<float> out;
  Burst burst;

  HST_HD auto line(Index plane, Index row) const {
    const bool is_inside = row >= 1 && row <= burst.planes.shape.rows;
    return [from = burst.planes.row(plane, is_inside ? row - 1 : 0), stride = burst.column_stride,
            last = is_inside ? static_cast<int>(burst.planes.shape.columns) : 0](int column) {
      return column >= 1 && column <= last ? from[(column - 1) * stride] : 0.0F;
    };
  }
};

// Adds a burst's share to the projections whose rays run along its axis.
struct AddRays {
  View<float> out;
  const Crossing* crossings;  // One for each projection.
  Burst burst;
  View<const float> staged;
  float center, center_row;

  HST_HD float sample(int plane, float column, float row) const {
    const float x = clamped(column + 1, 0.0F, static_cast<float>(staged.shape.columns - 2));
    const float y = clamped(row + 1, 0.0F, static_cast<float>(staged.shape.rows - 2));
    const int left = static_cast<int>(x), top = static_cast<int>(y), down = static_cast<int>(staged.row_stride);
    const float *image = staged.row(plane, 0), right_share = x - static_cast<float>(left);
    const auto in_row = [&](int at) { return image[at] + right_share * (image[at + 1] - image[at]); };
    const float upper = in_row(top * down + left), lower = in_row(top * down + down + left);
    return upper + (y - static_cast<float>(top)) * (lower - upper);
  }

  HST_HD auto line(Index view, Index row) const {
    return [this, crossing = crossings[view], before = out.row(view, row),
            v = static_cast<float>(row) - center_row](int column) {
      if (crossing.axis != burst.axis) return before[column];
      const Ray ray = crossing.ray(burst, static_cast<float>(column) - center, v);
      float sum = 0;
      for (int k = ray.begin; k < ray.end; ++k)
        sum += sample(k, ray.column + static_cast<float>(k) * ray.column_step,
                      ray.row + static_cast<float>(k) * ray.row_step);
      return before[column] + crossing.length * sum;
    };
  }
};

// The transpose. No shadow covers more than `taps` pixels across or down.
template <int taps>
struct GatherShadows {
  View<float> out;
  View<const float> projections;
  const Shadow* shadows;  // One for each projection.
  float first_z, center, center_row;
  bool cumulate;

  HST_HD static float hat(float distance) { return clamped(1 - fabsf(distance), 0.0F, 1.0F); }

  // Calls `visit(tap, row, column, weight)` for the voxel at this slice, row and column, counted from the middle.
  template <class Visit>
  HST_HD void for_each_tap(const Shadow& shadow, float z, float i, float j, const Visit& visit) const {
    const int last_column = static_cast<int>(projections.shape.columns) - 1;
    const int last_row = static_cast<int>(projections.shape.rows) - 1;
    const float u = shadow.u[2] * j + (shadow.u[1] * i + (shadow.u[0] * z + center));
    const float v = shadow.v[2] * j + (shadow.v[1] * i + (shadow.v[0] * z + center_row));
    const float before_left = floorf(u - shadow.half_width);
    HST_UNROLL
    for (int a = 1; a <= taps; ++a) {
      const float du = before_left + static_cast<float>(a) - u;
      const float before_top = floorf(v + shadow.slant * du - shadow.half_height);
      const int column = static_cast<int>(before_left) + a, kept_column = clamped(column, 0, last_column);
      HST_UNROLL
      for (int b = 1; b <= taps; ++b) {
        const float dv = before_top + static_cast<float>(b) - v;
        const int row = static_cast<int>(before_top) + b, kept_row = clamped(row, 0, last_row);
        const float weight =
            hat(shadow.flat_u * du + shadow.flat_v * dv) * hat(shadow.steep_u * du + shadow.steep_v * dv);
        visit((a - 1) * taps + b - 1, kept_row, kept_column,
              ((column ^ kept_column) | (row ^ kept_row)) == 0 ? shadow.length * weight : 0);
      }
    }
  }

  HST_HD static float from_middle(Index at, Index size) { return static_cast<float>(2 * at + 1 - size) / 2; }

  HST_HD auto line(Index plane, Index row) const {
    return [this, before = out.row(plane, row), z = first_z + static_cast<float>(plane),
            i = from_middle(row, out.shape.rows)](int column) {
      const float j = from_middle(column, out.shape.columns);
      float sum = cumulate ? before[column] : 0;
      for (Index view = 0; view < projections.shape.planes; ++view)
        for_each_tap(shadows[view], z, i, j,
                     [&](int, int v, int u, float weight) { sum += weight * projections(view, v, u); });
      return sum;
    };
  }
};

struct Fill {
  View<float> out;
  float value;

  HST_HD auto line(Index /*plane*/, Index /*row*/) const {
    return [value = value](int /*column*/) { return value; };
  }
};

using JosephOps = PixelOps<StageBurst, AddRays, GatherShadows<2>, GatherShadows<3>, Fill>;

}  // namespace hst
