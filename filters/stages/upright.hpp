// Turning projections, so that a rolled axis stands upright and the ramp filter can run along the rows.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// From a pixel of the turned image to its place on the detector.
struct UprightMap {
  Affine<double> u, v;  // Functions of the turned image's column and row.
  Index detector_columns = 0, detector_rows = 0;

  // 1 on the detector, falling to 0 over the pixel beyond its edge, as bilinear sampling does.
  HST_HD float coverage(float at_u, float at_v) const {
    const auto inside = [](float at, Index size) {
      return clamped(at + 1, 0.0F, 1.0F) * clamped(size - at, 0.0F, 1.0F);
    };
    return inside(at_u, detector_columns) * inside(at_v, detector_rows);
  }
};

// Rows beyond those that a pixel falls between, which the cubic reads.
inline constexpr Index upright_reach = 1;

struct Upright {
  View<float> out;
  View<const float> projections;
  Index first_out_row, first_row;  // The views hold only the rows from these on.
  UprightMap map;
  bool cubic;         // Catmull-Rom blurs far less than linear, which is right for a mere shift between two rows.
  bool zero_outside;  // Else the detector's edge continues.

  HST_HD static void taps(float t, bool is_cubic, float (&weights)[4]) {
    const float bend = is_cubic ? 0.5F * t * (1 - t) : 0;
    weights[0] = -bend * (1 - t);
    weights[1] = 1 - t + bend * (2 - 3 * t);
    weights[2] = t + bend * (3 * t - 1);
    weights[3] = -bend * t;
  }

  HST_HD auto line(Index plane, Index row) const {
    const auto turned_row = static_cast<double>(first_out_row + row);
    return [=, this, image = projections.row(plane, 0)](int column) {
      const double u = map.u(column, turned_row), v = map.v(column, turned_row);
      const double u0 = floor(u), v0 = floor(v);
      float across[4], down[4];
      taps(static_cast<float>(u - u0), cubic, across);
      taps(static_cast<float>(v - v0), cubic, down);
      const int last_column = static_cast<int>(projections.shape.columns) - 1;
      const int last_row = static_cast<int>(projections.shape.rows) - 1;
      float sum = 0;
      for (int i = 0; i < 4; ++i) {
        const int at = clamped(static_cast<int>(v0) - static_cast<int>(first_row) + i - 1, 0, last_row);
        const float* samples = image + at * projections.row_stride;
        for (int j = 0; j < 4; ++j)
          sum += down[i] * across[j] * samples[clamped(static_cast<int>(u0) + j - 1, 0, last_column)];
      }
      return zero_outside ? sum * map.coverage(static_cast<float>(u), static_cast<float>(v)) : sum;
    };
  }
};

// After the filter: zero where the turned image lies off the detector, as for any projection.
struct CropToDetector {
  View<float> out;
  Index first_out_row;
  UprightMap map;

  HST_HD auto line(Index plane, Index row) const {
    const auto turned_row = static_cast<double>(first_out_row + row);
    const auto u = static_cast<float>(map.u(0, turned_row)), v = static_cast<float>(map.v(0, turned_row));
    const auto du = static_cast<float>(map.u.across), dv = static_cast<float>(map.v.across);
    return [=, this, values = out.row(plane, row)](int column) {
      return values[column] * map.coverage(u + column * du, v + column * dv);
    };
  }
};

using UprightOps = PixelOps<Upright, CropToDetector>;

}  // namespace hst
