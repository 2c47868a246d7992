// Undoes a lens's radial distortion.
#pragma once

#include <vector>

#include "filters/stages/upright.hpp"

namespace hst {

// A pixel at r from the centre is read at r times the polynomial of the factors.
struct Lens {
  double center_column = 0, center_row = 0;
  std::vector<double> factors;

  double scale_at(double radius) const;
  // The least and the greatest distance from the centre among the pixels of these rows.
  std::pair<double, double> radii_of(Range rows, Index columns) const;
};

struct Undistort {
  static constexpr int most_factors = 16;

  View<float> out;
  View<const float> values;
  int first_out_row, first_row;  // The views hold only the rows from these on.
  int detector_rows;
  float center_column, center_row;
  bool keeps_positive;  // Beside an opaque edge a cubic falls below 0, which has no logarithm.
  // Of the scale less 1, by the radius in units that keep its powers within single precision.
  float radius_unit;
  int count;
  float factors[most_factors];

  HST_HD auto line(Index plane, Index row) const {
    return [this, image = values.row(plane, 0), own_row = first_out_row + static_cast<int>(row)](int column) {
      const float x = static_cast<float>(column) - center_column, y = static_cast<float>(own_row) - center_row;
      const float radius = sqrtf(x * x + y * y) * radius_unit;
      float stretch = 0;
      HST_KEEP_LOOP
      for (int i = count - 1; i >= 0; --i) stretch = stretch * radius + factors[i];
      const int last_column = static_cast<int>(values.shape.columns) - 1;
      const int last_row = static_cast<int>(values.shape.rows) - 1;
      const float du = clamped(stretch * x, static_cast<float>(-column), static_cast<float>(last_column - column));
      const float dv =
          clamped(stretch * y, static_cast<float>(-own_row), static_cast<float>(detector_rows - 1 - own_row));
      float across[4], down[4];
      Upright::taps(du - floorf(du), true, across);
      Upright::taps(dv - floorf(dv), true, down);
      const int u0 = column + static_cast<int>(floorf(du)), v0 = own_row - first_row + static_cast<int>(floorf(dv));
      float sum = 0, least = FLT_MAX;
      for (int i = 0; i < 4; ++i) {
        const float* samples = image + clamped(v0 + i - 1, 0, last_row) * values.row_stride;
        for (int j = 0; j < 4; ++j) {
          const float sample = samples[clamped(u0 + j - 1, 0, last_column)];
          sum += down[i] * across[j] * sample;
          least = sample < least ? sample : least;
        }
      }
      return keeps_positive && sum < 0.9F * least ? 0.9F * least : sum;
    };
  }
};

using LensOps = PixelOps<Undistort>;

class LensCorrection final : public Stage {
 public:
  // The lens must not fold the detector.
  LensCorrection(const Lens& lens, const Detector& detector, bool is_attenuation);

  StageTraits traits() const override {
    return {.name = "distortion", .domain = Domain::raw_pixels, .serves_search = true};
  }
  Range rows_needed(Range out) const override;
  Step bind(const StageSizes& largest, Arena& arena) const override;

 private:
  Undistort op_{};
  std::vector<Range> rows_read_;  // For each row.
};

}  // namespace hst
