#include "filters/motion/centroids.hpp"

#include <cmath>
#include <span>

#include "filters/base/quantile.hpp"

namespace hst {

std::vector<double> centroids_of(View<const float> profiles) {
  const Index last = profiles.shape.columns - 1;
  if (last < 8) return {};
  std::vector<double> centroids, masses;
  for (Index view = 0; view < profiles.shape.planes; ++view) {
    const float* values = profiles.row(view, 0);
    double mass = 0, moment = 0;
    for (Index column = 0; column <= last; ++column) {
      const auto place = static_cast<double>(column);
      const double above_air =
          values[column] - std::lerp(double{values[0]}, double{values[last]}, place / static_cast<double>(last));
      mass += above_air;
      moment += above_air * place;
    }
    masses.push_back(mass);
    centroids.push_back(moment / mass);
  }
  const double usual = median_of(masses);
  const auto is_usual = [&](double mass) { return std::abs(mass - usual) < 0.4 * std::abs(usual); };
  return std::ranges::all_of(masses, is_usual) ? centroids : std::vector<double>();
}

double rim_share_of(View<const float> profiles) {
  double rims = 0, peaks = 0;
  for (Index view = 0; view < profiles.shape.planes; ++view) {
    const std::span values(profiles.row(view, 0), profiles.shape.columns);
    rims += std::max(std::abs(values.front()), std::abs(values.back()));
    peaks += std::ranges::max(values);
  }
  return peaks > 0 ? rims / peaks : 1;
}

}  // namespace hst
