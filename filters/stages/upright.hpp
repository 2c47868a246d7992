// Turning projections, so that a rolled axis stands upright and the ramp filter can run along the rows.
#pragma once

#include <algorithm>

#include "filters/stages/stage.hpp"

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

// The turned detector holds all of the real one. Where it can be, each of its rows is one of `depth` slices.
class UprightTurn final : public Stage {
 public:
  UprightTurn(const Detector& real, Index depth, bool zero_outside)
      : out_(real), rolled_(real.axis.roll_deg != 0), zero_outside_(rolled_ && zero_outside) {
    const Axis& axis = real.axis;
    const Direction roll = Direction::at(axis.roll_deg);
    // The axis moves by whole pixels, so that those near it are not blurred.
    const auto cover = [&](double (Direction::*distance)(double, double) const, double& center, Index& size) {
      double low = INFINITY, high = -INFINITY;
      for (const double u : {-axis.center, real.columns - 1 - axis.center})
        for (const double v : {-axis.center_row, real.rows - 1 - axis.center_row}) {
          low = std::min(low, (roll.*distance)(u, v));
          high = std::max(high, (roll.*distance)(u, v));
        }
      center += std::ceil(-low - center - 1e-9);
      size = static_cast<Index>(std::ceil(high + center - 1e-9)) + 1;
    };
    Axis& turned = out_.axis;
    cover(&Direction::across, turned.center, out_.columns);
    cover(&Direction::along, turned.center_row, out_.rows);
    if (axis.is_level() && axis.pitch == 0) {
      turned.center_row = (depth - 1) / 2.0;
      out_.rows = depth;
    }
    turned.roll_deg = 0;
    map_ = {{axis.center - turned.center * roll.cos + turned.center_row * roll.sin, roll.cos, -roll.sin},
            {axis.center_row - turned.center * roll.sin - turned.center_row * roll.cos, roll.sin, roll.cos},
            real.columns,
            real.rows};
  }

  // Where the turned detector holds values, once it has been extended to `columns` with some of them on its left.
  UprightMap visible(Index columns, Index added_left) const {
    UprightMap map = map_;
    const auto shift = static_cast<double>(added_left);
    map.u.offset += shift - shift * map.u.across;
    map.v.offset -= shift * map.v.across;
    map.detector_columns += columns - out_.columns;
    return map;
  }

  StageTraits traits() const override { return {"turn upright", Domain::line_integrals}; }
  Detector output(const Detector& /*in*/) const override { return out_; }

  Range rows_needed(Range out) const override {
    const double swing = map_.v.across * static_cast<double>(out_.columns - 1);
    return rows_between(map_.v(0, out.begin) + std::min(swing, 0.0), map_.v(0, out.end - 1) + std::max(swing, 0.0),
                        upright_reach, map_.detector_rows);
  }

  Step bind(const StageSizes& /*largest*/, Arena& /*arena*/) const override {
    return [this](const StageCall& call) {
      call.backend.map(
          {Upright{call.out(), call.in, call.out_rows.begin, call.in_rows.begin, map_, rolled_, zero_outside_}});
      return call.out();
    };
  }

 private:
  Detector out_;
  UprightMap map_;
  bool rolled_, zero_outside_;
};

}  // namespace hst
