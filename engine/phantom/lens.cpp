#include "engine/phantom/lens.hpp"

#include <algorithm>
#include <cmath>

#include "hst/error.hpp"

namespace hst {
namespace {

constexpr double lens_step = 0.25;

}  // namespace

PhantomLens::PhantomLens(const Distortion& distortion, Index rows, Index columns) : distortion_(distortion) {
  if (distortion.factors.empty()) return;
  const double corner = std::hypot(std::max(distortion.center_column, columns - distortion.center_column),
                                   std::max(distortion.center_row, rows - distortion.center_row));
  if (corner > 10.0 * static_cast<double>(rows + columns))
    throw UsageError("--distortion has its centre far off the detector");
  for (double before = 0; before < corner + 2 * lens_step;) {
    farthest_ += lens_step;
    const double recorded = farthest_ * factor_at(farthest_), slope = (recorded - before) / lens_step;
    if (!(slope > 0.1 && slope < 10))
      throw UsageError(concat("--distortion folds or tears the image at ", farthest_, " pixels from its centre"));
    stretch_ = std::max(stretch_, slope);
    while (std::ssize(scales_) * lens_step <= recorded) {
      const double at = std::ssize(scales_) * lens_step;
      scales_.push_back(at > 0 ? (farthest_ - (recorded - at) / slope) / at : 1 / slope);
    }
    before = recorded;
  }
}

double PhantomLens::factor_at(double radius) const {
  double factor = 0;
  for (auto term = distortion_.factors.rbegin(); term != distortion_.factors.rend(); ++term)
    factor = factor * std::min(radius, farthest_) + *term;
  return factor;
}

DetectorPoint PhantomLens::recorded_at(DetectorPoint place) const {
  if (scales_.empty()) return place;
  const double x = place.column - distortion_.center_column, y = place.row - distortion_.center_row;
  const double factor = factor_at(std::hypot(x, y));
  return {distortion_.center_column + factor * x, distortion_.center_row + factor * y};
}

DetectorPoint PhantomLens::undistorted(DetectorPoint pixel) const {
  const double x = pixel.column - distortion_.center_column, y = pixel.row - distortion_.center_row;
  const double at = std::min(std::sqrt(x * x + y * y) / lens_step, std::ssize(scales_) - 2.0);
  const auto below = static_cast<Index>(at);
  const double scale = scales_[below] + (at - below) * (scales_[below + 1] - scales_[below]);
  return {distortion_.center_column + scale * x, distortion_.center_row + scale * y};
}

}  // namespace hst
