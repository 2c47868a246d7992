#include "filters/stages/continuation.hpp"

#include <algorithm>
#include <numbers>

namespace hst {
namespace {

// A step that an edge's value takes on its way to 0, as a share of that value.
struct ChordStep {
  double beyond_edge = 0, change = 0;
};

// `edge` is the distance of the outermost column from the centre.
std::vector<ChordStep> chord_steps(const Cylinder& cylinder, double edge) {
  // With the weight that a cone's ray has before the filter.
  const auto chord = [&](double at) {
    const double cosine = 1 / std::hypot(1, at * cylinder.vergence);
    return cosine * std::sqrt(std::max(std::pow(cylinder.radius, 2) - std::pow(at * cosine, 2), 0.0));
  };
  constexpr int count = 256;
  // They crowd at the edge, which the filter weighs most, and at the rim, which is steep.
  const auto place = [&](double step) {
    return (cylinder.shadow() - edge) * std::pow(std::sin(std::numbers::pi / 2 * step / count), 2);
  };
  std::vector<ChordStep> steps(count);
  for (int i = 0; i < count; ++i)
    steps[i] = {place(i + 0.5), (chord(edge + place(i + 1)) - chord(edge + place(i))) / chord(edge)};
  return steps;
}

}  // namespace

std::vector<float> continuation_curves(const Cylinder& cylinder, Index columns, Index length) {
  constexpr double pi_squared = std::numbers::pi * std::numbers::pi;
  // The sums of the ramp's kernel from distance 1 on: on an endless row, and on the filter's ring. A window changes
  // only what is sharp, and the difference of the two paddings is not.
  const auto tap = [](Index distance) { return distance % 2 == 0 ? 0 : -1 / (pi_squared * distance * distance); };
  std::vector<double> endless(length + 1), ring(length + 1);
  for (Index distance = 1; distance < length; ++distance) {
    endless[distance + 1] = endless[distance] + tap(distance);
    ring[distance + 1] = ring[distance] + tap(std::min(distance, length - distance));
  }

  std::vector<float> curves(2 * columns);
  const Index padded_right = (columns + length) / 2 - columns;
  for (const bool is_right : {false, true}) {
    const double edge = is_right ? static_cast<double>(columns - 1) - cylinder.center : cylinder.center;
    if (edge >= cylinder.shadow()) continue;
    const Index padded = is_right ? padded_right : length - columns - padded_right;
    const std::vector<ChordStep> steps = chord_steps(cylinder, edge);
    for (Index inside = 0; inside < columns; ++inside) {
      double sum = -0.125 - endless[inside + 1] - (ring[inside + 1 + padded] - ring[inside + 1]);
      for (const ChordStep& step : steps)
        sum -= step.change / (2 * pi_squared * std::max(static_cast<double>(inside) + step.beyond_edge, 0.4));
      curves[is_right ? 2 * columns - 1 - inside : inside] = static_cast<float>(sum);
    }
  }
  return curves;
}

}  // namespace hst
