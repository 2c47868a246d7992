// Backprojection for any geometry, a pixel at a time. It is far slower than an orbit's projectors.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/pose.hpp"

namespace hst {

struct BackprojectByPoses {
  View<float> out;  // One plane.
  View<const float> projections;
  Index first_row;  // Of the detector, in the projections.
  const Pose* poses;
  Grid grid;
  double z;
  float factor;
  bool cumulate;

  HST_HD auto line(Index plane, Index row) const {
    return [this, y = grid.y(row), before = out.row(plane, row)](int column) {
      const double x = grid.x(column);
      float sum = 0;
      for (Index k = 0; k < projections.shape.planes; ++k) {
        const Pose& pose = poses[k];
        const double w = pose.w(x, y, z);
        sum += sample(k, pose.u(x, y, z) / w, pose.v(x, y, z) / w - static_cast<double>(first_row));
      }
      return (cumulate ? before[column] : 0) + factor * sum;
    };
  }

 private:
  // Bilinear, and zero outside.
  HST_HD float sample(Index k, double u, double v) const {
    const Range rows{0, projections.shape.rows}, columns{0, projections.shape.columns};
    if (!(u > -1 && u < static_cast<double>(columns.end) && v > -1 && v < static_cast<double>(rows.end))) return 0;
    const auto left = static_cast<Index>(floor(u)), top = static_cast<Index>(floor(v));
    const auto right_share = static_cast<float>(u - floor(u)), lower_share = static_cast<float>(v - floor(v));
    const auto in_row = [&](Index row) {
      const auto at = [&](Index column) {
        return rows.contains(row) && columns.contains(column) ? projections(k, row, column) : 0.0F;
      };
      return (1 - right_share) * at(left) + right_share * at(left + 1);
    };
    return (1 - lower_share) * in_row(top) + lower_share * in_row(top + 1);
  }
};

using PoseOps = PixelOps<BackprojectByPoses>;

}  // namespace hst
