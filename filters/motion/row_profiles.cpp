#include "filters/motion/row_profiles.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "filters/axis/smoothing.hpp"

namespace hst {
namespace {

// The profile's slope, which a change of the beam's level leaves alone.
std::vector<float> slopes_of(View<const float> profiles, Index view) {
  std::vector<float> slopes(profiles.shape.rows - 1);
  for (Index row = 0; row < std::ssize(slopes); ++row)
    slopes[row] = profiles(view, row + 1, 0) - profiles(view, row, 0);
  return Smoother(1.5)(slopes);
}

double value_between(const std::vector<float>& values, double row) {
  const Index before = clamped<Index>(static_cast<Index>(row), 0, std::ssize(values) - 2);
  return std::lerp(values[before], values[before + 1], row - static_cast<double>(before));
}

}  // namespace

std::optional<std::vector<double>> align_row_profiles(View<const float> profiles, std::vector<double> start) {
  const auto [least, most] = std::ranges::minmax(start);
  const Range rows = Range{std::llround(-least), profiles.shape.rows - 1 - std::llround(most)}.widened(-4);
  if (rows.size() < 8) return std::nullopt;
  const Index views = profiles.shape.planes;
  std::vector<std::vector<float>> slopes;
  for (Index view = 0; view < views; ++view) slopes.push_back(slopes_of(profiles, view));

  std::vector<double> shifts = start;
  double misfit = 0, signal = 0;
  for (int round = 0; round < 30; ++round) {
    const auto moved = [&](Index view, Index i) {
      return value_between(slopes[view], static_cast<double>(rows.begin + i) + shifts[view]);
    };
    std::vector<double> mean(rows.size());
    for (Index view = 0; view < views; ++view)
      for (Index i = 0; i < rows.size(); ++i) mean[i] += moved(view, i) / static_cast<double>(views);
    misfit = signal = 0;
    for (Index view = 0; view < views; ++view) {
      double pull = 0, stiffness = DBL_MIN;
      for (Index i = 1; i + 1 < rows.size(); ++i) {
        const double bend = (mean[i + 1] - mean[i - 1]) / 2, rest = moved(view, i) - mean[i];
        pull += bend * rest, stiffness += bend * bend, misfit += rest * rest;
      }
      shifts[view] -= clamped(pull / stiffness, -0.5, 0.5);
      signal += stiffness;
    }
  }
  // What is left must be less than a shift of half a row would leave.
  if (!(misfit < signal / 4)) return std::nullopt;
  const double drift =
      std::transform_reduce(shifts.begin(), shifts.end(), start.begin(), 0.0, std::plus(), std::minus());
  for (double& shift : shifts) shift -= drift / static_cast<double>(views);
  return shifts;
}

}  // namespace hst
