// The transform's transpose in float. A voxel gathers the rays that pass within a voxel of it, one main axis at a time.
//
// In the plane across that axis, a ray misses the voxel by N / d each way. d is its direction's part along the axis,
// and N is linear in the pixel. So its weight is the product of two (|d| - |N|), and of a factor that the voxel does
// not change.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/project/joseph.hpp"

namespace hst {

// That factor, or 0 for a ray along another axis.
struct WeighForAxis {
  View<float> out;
  View<const float> projections;
  const ViewRays* views;  // One for each projection.
  int axis;

  HST_HD auto line(Index view, Index row) const {
    return [direction = views[view].direction, from = projections.row(view, row), v = static_cast<float>(row),
            wanted = axis](int column) {
      const Triple to = direction.at(static_cast<float>(column), v);
      const float along = fabsf(to.along(wanted)), weighted = from[column] * (to.length() / (along * along * along));
      return to.main_axis() == wanted ? weighted : 0;
    };
  }
};

// A voxel on one detector.
template <int axis>
struct Shadow {
  int left, top, columns, rows;  // The pixels that it may cover.
  float du, dv;                  // Of the first, from its middle.
  float along, u_by_one, u_by_other, v_by_one, v_by_other;

  HST_HD static Shadow of(const ViewRays& rays, float x, float y, float z, int detector_rows, int detector_columns) {
    const auto one = [](const PoseRow<float>& row) { return axis == 0 ? row.y : row.z; };
    const auto other = [](const PoseRow<float>& row) { return axis == 2 ? row.y : row.x; };
    const LocalPose& pose = rays.pose;
    const float w = pose.w(x, y, z), scale = quick_quotient(1.0F, w), u = pose.u(x, y, z) * scale,
                v = pose.v(x, y, z) * scale;
    const float most_scale = quick_quotient(1.0F, w - (fabsf(one(pose.w)) + fabsf(other(pose.w))));
    const PoseRow<float> u_slope = pose.u.plus(-u, pose.w), v_slope = pose.v.plus(-v, pose.w);
    const float half_width = (fabsf(one(u_slope)) + fabsf(other(u_slope))) * most_scale,
                half_height = (fabsf(one(v_slope)) + fabsf(other(v_slope))) * most_scale;
    const auto pixel = [](float at, int size) { return static_cast<int>(clamped(at, 0.0F, static_cast<float>(size))); };
    const int left = pixel(u - half_width + 1, detector_columns), top = pixel(v - half_height + 1, detector_rows);
    return {left,
            top,
            pixel(u + half_width + 0.99999F, detector_columns) - left,
            pixel(v + half_height + 0.99999F, detector_rows) - top,
            static_cast<float>(left) - u,
            static_cast<float>(top) - v,
            rays.direction.at(u, v).along(axis),
            w * one(u_slope),
            w * other(u_slope),
            w * one(v_slope),
            w * other(v_slope)};
  }

  // Of the pixel that lies so far from its middle.
  HST_HD float weight(const ViewRays& rays, float right, float down) const {
    const float whole =
        fabsf(rays.direction.per_u.along(axis) * right + (rays.direction.per_v.along(axis) * down + along));
    const float first = whole - fabsf(right * v_by_one - down * u_by_one),
                second = whole - fabsf(right * v_by_other - down * u_by_other);
    return (first > 0 ? first : 0) * (second > 0 ? second : 0);
  }
};

template <int axis>
struct GatherShadows {
  View<float> out;
  View<const float> weighted;
  const ViewRays* views;  // One for each projection.
  float first_z;

  HST_HD static float from_middle(int at, Index size) {
    return static_cast<float>(2 * at + 1 - static_cast<int>(size)) / 2;
  }
  HST_HD Shadow<axis> shadow(const ViewRays& rays, int plane, int row, int column) const {
    return Shadow<axis>::of(rays, from_middle(column, out.shape.columns), -from_middle(row, out.shape.rows),
                            first_z + static_cast<float>(plane), static_cast<int>(weighted.shape.rows),
                            static_cast<int>(weighted.shape.columns));
  }

  HST_HD auto line(Index plane, Index row) const {
    return [=, this, before = out.row(plane, row)](int column) {
      float sum = 0;
      for (int view = 0; view < static_cast<int>(weighted.shape.planes); ++view) {
        const ViewRays rays = views[view];
        if (!rays.may_follow(axis)) continue;
        const Shadow<axis> own = shadow(rays, static_cast<int>(plane), static_cast<int>(row), column);
        const float* values = weighted.row(view, own.top) + own.left;
        float down = own.dv;
        HST_KEEP_LOOP
        for (int i = 0; i < own.rows; ++i, ++down, values += weighted.row_stride) {
          // Few shadows are wider, and these loads are in flight together.
          constexpr int usual = 3;
          HST_UNROLL
          for (int j = 0; j < usual; ++j)
            sum += own.weight(rays, own.du + static_cast<float>(j), down) * (j < own.columns ? values[j] : 0);
          HST_KEEP_LOOP
          for (int j = usual; j < own.columns; ++j)
            sum += own.weight(rays, own.du + static_cast<float>(j), down) * values[j];
        }
      }
      return before[column] + sum;
    };
  }
};

using ShadowOps = PixelOps<WeighForAxis, GatherShadows<0>, GatherShadows<1>, GatherShadows<2>>;

}  // namespace hst
