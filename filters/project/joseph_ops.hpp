// The transform in float, for any geometry and any device.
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

// Adds a burst's share to the rays that run along its axis.
struct AddRays {
  View<float> out;
  const ViewRays* views;  // One for each projection.
  Burst burst;
  View<const float> staged;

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
    return [this, rays = views + view, before = out.row(view, row), v = static_cast<float>(row)](int column) {
      if (!rays->may_follow(burst.axis)) return before[column];
      const Ray ray = rays->ray(burst, static_cast<float>(column), v);
      float sum = 0;
      for (int k = ray.begin; k < ray.end; ++k)
        sum += sample(k, ray.column + static_cast<float>(k) * ray.column_step,
                      ray.row + static_cast<float>(k) * ray.row_step);
      return before[column] + ray.length * sum;
    };
  }
};

using JosephOps = PixelOps<StageBurst, AddRays>;

}  // namespace hst
