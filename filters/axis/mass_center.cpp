#include "filters/axis/mass_center.hpp"

#include <numeric>
#include <vector>

#include "filters/geometry/axis.hpp"

namespace hst {
namespace {

using Series = std::vector<double>;

double dot(const Series& a, const Series& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

// Takes out of `series` its best fit by `basis`, and gives the factor.
double remove(Series& series, const Series& basis) {
  const double factor = dot(series, basis) / dot(basis, basis);
  for (std::size_t k = 0; k < series.size(); ++k) series[k] -= factor * basis[k];
  return factor;
}

}  // namespace

std::optional<MassCenter> fit_mass_center(View<const float> sinogram) {
  const Index angles = sinogram.shape.rows, columns = sinogram.shape.columns, edge = columns / 16;
  if (angles < 16 || edge < 1) return std::nullopt;
  const double middle = (columns - 1) / 2.0;
  double left = 0, right = 0;
  for (Index k = 0; k < angles; ++k) {
    const float* row = sinogram.row(0, k);
    left += std::accumulate(row, row + edge, 0.0) / static_cast<double>(edge * angles);
    right += std::accumulate(row + columns - edge, row + columns, 0.0) / static_cast<double>(edge * angles);
  }
  Series masses(angles), moments(angles), ones(angles, 1), cosines(angles), sines(angles);
  for (Index k = 0; k < angles; ++k) {
    for (Index u = 0; u < columns; ++u) {
      const double value = sinogram(0, k, u) - (left + right) / 2;
      masses[k] += value;
      moments[k] += value * (u - middle);
    }
    cosines[k] = Direction::at(180.0 * k / angles).cos;
    sines[k] = Direction::at(180.0 * k / angles).sin;
  }
  const double mass = remove(masses, ones);
  const bool in_view = std::sqrt(dot(masses, masses) / angles) < 0.02 * std::abs(mass) &&
                       std::abs(left - right) * columns < 0.02 * std::abs(mass);
  if (!in_view) return std::nullopt;

  // Least squares for moment = constant + a cos + b sin. Over half a turn at even steps, cos and sin are orthogonal.
  for (const Series* wave : {&cosines, &sines}) {
    remove(moments, *wave);
    remove(ones, *wave);
  }
  const double constant = remove(moments, ones);
  return MassCenter{middle + constant / mass,
                    std::sqrt(dot(moments, moments) / (angles - 3) / dot(ones, ones)) / std::abs(mass)};
}

}  // namespace hst
