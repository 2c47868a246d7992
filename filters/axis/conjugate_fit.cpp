#include "filters/axis/conjugate_fit.hpp"

#include <algorithm>
#include <array>

#include "filters/axis/peak.hpp"

namespace hst {
namespace {

constexpr Index fewest_cells = 32;

class Climber {
 public:
  Climber(const ConjugateRays& rays, ThreadPool& threads) : rays_(rays), threads_(threads) {}

  RayMatch at(const Axis& axis) const { return rays_.match(axis, threads_); }

  // To the nearest peak.
  void climb(Axis& axis, double Axis::*value, double step) const {
    const auto beside = [&](double steps) {
      Axis moved = axis;
      moved.*value += steps * step;
      return at(moved).correlation;
    };
    std::array heights{beside(-1), beside(0), beside(1)};
    for (int moves = 0; moves < 8 && std::max(heights[0], heights[2]) > heights[1]; ++moves) {
      const bool rises = heights[2] > heights[0];
      axis.*value += rises ? step : -step;
      heights = rises ? std::array{heights[1], heights[2], beside(1)} : std::array{beside(-1), heights[0], heights[1]};
    }
    axis.*value += (Peak::of(heights).position - 1) * step;
  }

  // To the highest of evenly spaced values. Few rays may agree by chance.
  void leap(Axis& axis, double Axis::*value, double from, double to, double step) const {
    std::vector<RayMatch> matches(static_cast<Index>((to - from) / step) + 1);
    double most = 1;
    for (Index i = 0; i < std::ssize(matches); ++i) {
      axis.*value = from + static_cast<double>(i) * step;
      most = std::max(most, (matches[i] = at(axis)).samples);
    }
    const auto score = [&](const RayMatch& match) {
      return match.correlation * match.samples / (match.samples + most / 40);
    };
    axis.*value = from + static_cast<double>(std::ranges::max_element(matches, {}, score) - matches.begin()) * step;
  }

 private:
  const ConjugateRays& rays_;
  ThreadPool& threads_;
};

}  // namespace

double ConjugateFit::correlation() const { return std::ranges::max(matches, {}, &RayMatch::correlation).correlation; }

double ConjugateFit::lead_over(const ConjugateFit& other) const {
  double evidence = 0;
  for (std::size_t i = 0; i < std::min(matches.size(), other.matches.size()); ++i) {
    // Smoothing leaves about one sample in eight independent, and no scan is perfect.
    const double chance = std::sqrt(8 / (std::min(matches[i].samples, other.matches[i].samples) + 1)) + 0.005;
    const double own = std::log((other.matches[i].mismatch() + 1e-3) / (matches[i].mismatch() + 1e-3)) / chance;
    if (std::abs(own) > std::abs(evidence)) evidence = own;
  }
  return evidence;
}

std::vector<ConjugateFit> fit_conjugates(const EvenLines& lines, const std::vector<Axis>& starts,
                                         const Freedoms& freedoms, ThreadPool& threads) {
  const Shape shape = lines.values.shape;
  const double columns = static_cast<double>(shape.columns) * lines.columns_a_cell,
               half_height = static_cast<double>(shape.planes) * lines.rows_a_line / 2;
  // Only a full turn can have its axis near an edge.
  const double margin = static_cast<double>(shape.rows) * lines.step_deg > 340 ? 0 : columns / 4;
  Index widest = 1;
  while (shape.columns / (2 * widest) >= fewest_cells) widest *= 2;
  std::vector<ConjugateFit> fits(starts.size());
  std::ranges::transform(starts, fits.begin(), [](const Axis& start) { return ConjugateFit{start}; });
  for (Index together = widest; together >= 1 && shape.columns / together <= freedoms.most_cells; together /= 2) {
    const ConjugateRays rays(lines, together, threads);
    const Climber climber(rays, threads);
    const double step = rays.cell_width() / 2, roll_step = std::min(degrees(step / half_height), 2.0);
    for (std::size_t i = 0; i < fits.size(); ++i) {
      if (std::ranges::any_of(fits, [&](const ConjugateFit& other) { return other.lead_over(fits[i]) > 10; })) continue;
      Axis axis = fits[i].axis;
      if (together == widest && freedoms.center_anywhere)
        climber.leap(axis, &Axis::center, margin, columns - 1 - margin, step);
      if (together == widest && freedoms.roll)
        climber.leap(axis, &Axis::roll_deg, axis.roll_deg - 6, axis.roll_deg + 6, roll_step);
      for (const double share : {1.0, 0.5}) {
        climber.climb(axis, &Axis::center, share * step);
        if (freedoms.roll) climber.climb(axis, &Axis::roll_deg, share * roll_step);
      }
      const RayMatch match = climber.at(axis);
      // A peak that chance could raise would only lead astray.
      if (together == widest || match.correlation > 20 / std::sqrt(match.samples + 1) + 0.05) fits[i].axis = axis;
      fits[i].matches.push_back(match);
    }
  }
  return fits;
}

std::optional<double> better_vergence(const EvenLines& lines, const Axis& axis, ThreadPool& threads) {
  const ConjugateRays rays(lines, ceil_div(lines.values.shape.columns, 128), threads);
  const Climber climber(rays, threads);
  const double columns = static_cast<double>(rays.cells()) * rays.cell_width(), step = rays.cell_width() / 2;
  // Neither noise nor a slight error of the centre counts.
  constexpr double least_mismatch = 0.004;
  Axis own = axis;
  if (climber.at(own).mismatch() < least_mismatch) return std::nullopt;
  climber.climb(own, &Axis::center, step);
  const RayMatch match = climber.at(own);
  if (match.samples < 200 || match.mismatch() < least_mismatch) return std::nullopt;

  Axis best = own;
  climber.leap(best, &Axis::vergence, -1 / columns, 1 / columns, 0.1 / columns);
  for (const double share : {1.0, 0.3}) {
    climber.climb(best, &Axis::vergence, share * 0.05 / columns);
    climber.climb(best, &Axis::center, share * step);
  }
  // The centre may have come further with the other vergence.
  own.center = best.center;
  climber.climb(own, &Axis::center, step);
  const RayMatch better = climber.at(best);
  const double mismatch = std::min(match.mismatch(), climber.at(own).mismatch());
  const double moved = std::abs(best.vergence - axis.vergence) * columns * columns / 8;  // Pixels, at the rim.
  // In a helix, the rays of a cone agree only nearly, and for a small sample those of a far source can agree better.
  const double most_left = axis.pitch != 0 && std::abs(best.vergence) < std::abs(axis.vergence) / 2 ? 0.2 : 0.5;
  const bool is_clear = better.correlation > 0.7 && better.samples >= 200 && better.mismatch() < most_left * mismatch;
  return is_clear && mismatch > least_mismatch && moved > 1 ? std::optional(best.vergence) : std::nullopt;
}

}  // namespace hst
