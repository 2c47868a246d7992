#include "filters/solve/strength.hpp"

#include <algorithm>

#include "filters/base/ranges.hpp"

namespace hst {

std::vector<Index> views_to_hold_out(std::span<const double> angles_deg) {
  std::vector<Index> order = positions_in({0, std::ssize(angles_deg)}), held_out;
  std::ranges::stable_sort(order, {}, [&](Index view) { return angles_deg[view]; });
  for (Index i = std::min<Index>(4, std::ssize(order) / 2); i > 0 && i + 1 < std::ssize(order); i += 8)
    held_out.push_back(order[i]);
  return held_out;
}

// A fit to the best strengths of simulated foams. The constant is for what voxels cannot show of a sample.
double guess_strength(double noise) { return 0.008 + 100 * std::pow(std::min(noise, 0.5), 1.7); }

double least_misfit_strength(double guess, const std::function<double(double strength)>& misfit_of) {
  constexpr double rung = 2.5, least_gain = 1e-4;
  constexpr int most_moves = 6;
  double strength = guess, ratio = rung, best = misfit_of(guess), ahead = misfit_of(guess * ratio), behind = ahead;
  if (ahead >= best) ahead = misfit_of(guess * (ratio = 1 / rung));
  for (int moves = 0; moves < most_moves && ahead < best * (1 - least_gain); ++moves) {
    strength *= ratio;
    behind = std::exchange(best, ahead);
    ahead = misfit_of(strength * ratio);
  }
  if (const double bend = behind - 2 * best + ahead; bend > 0)
    strength *= std::pow(ratio, std::clamp((behind - ahead) / (2 * bend), -1.0, 1.0));
  const double scale = std::pow(10, std::max(2 - std::floor(std::log10(strength)), 0.0));
  return std::round(strength * scale) / scale;
}

}  // namespace hst
