#include "filters/stages/lens.hpp"

#include <algorithm>

#include "filters/base/ranges.hpp"

namespace hst {

double Lens::scale_at(double radius) const {
  double scale = 0;
  for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor) scale = scale * radius + *factor;
  return scale;
}

std::pair<double, double> Lens::radii_of(Range rows, Index columns) const {
  const auto distances = [](double center, Range pixels) {
    const double before = static_cast<double>(pixels.begin) - center,
                 after = center - static_cast<double>(pixels.end - 1);
    return std::pair{std::max({before, after, 0.0}), -std::min(before, after)};
  };
  const auto [least_x, most_x] = distances(center_column, {0, columns});
  const auto [least_y, most_y] = distances(center_row, rows);
  return {std::hypot(least_x, least_y), std::hypot(most_x, most_y)};
}

LensCorrection::LensCorrection(const Lens& lens, const Detector& detector, bool is_attenuation) {
  const double farthest = std::max(lens.radii_of({0, detector.rows}, detector.columns).second, 1.0);
  op_.detector_rows = narrow<int>(detector.rows);
  op_.center_column = static_cast<float>(lens.center_column);
  op_.center_row = static_cast<float>(lens.center_row);
  op_.keeps_positive = !is_attenuation;
  op_.radius_unit = static_cast<float>(1 / farthest);
  op_.count = std::min(narrow<int>(std::ssize(lens.factors)), Undistort::most_factors);
  for (int i = 0; i < op_.count; ++i)
    op_.factors[i] = static_cast<float>(lens.factors[i] * std::pow(farthest, i) - (i == 0 ? 1 : 0));

  // The scale is smooth, so a few radii and some slack find its extremes along a row.
  constexpr int steps = 64;
  for (Index row = 0; row < detector.rows; ++row) {
    const auto [nearest, most] = lens.radii_of({row, row + 1}, detector.columns);
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i <= steps; ++i) {
      const double scale = lens.scale_at(nearest + (most - nearest) * i / steps);
      const double read = clamped(lens.center_row + scale * (row - lens.center_row), 0.0, detector.rows - 1.0);
      low = std::min(low, read);
      high = std::max(high, read);
    }
    const double slack = 0.1 + (high - low) / steps;
    rows_read_.push_back(rows_between(low - slack, high + slack, upright_reach, detector.rows));
  }
}

Range LensCorrection::rows_needed(Range out) const {
  Range rows = out.empty() ? out : rows_read_[out.begin];
  for (Index row = out.begin; row < out.end; ++row) rows = span_of(rows, rows_read_[row]);
  return rows;
}

Step LensCorrection::bind(const StageSizes& /*largest*/, Arena& /*arena*/) const {
  return [this](const StageCall& call) {
    Undistort op = op_;
    op.out = call.out();
    op.values = call.in;
    op.first_out_row = narrow<int>(call.out_rows.begin);
    op.first_row = narrow<int>(call.in_rows.begin);
    call.backend.map({op});
    return call.out();
  };
}

}  // namespace hst
