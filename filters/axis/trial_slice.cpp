#include "filters/axis/trial_slice.hpp"

#include <algorithm>
#include <complex>
#include <kissfft.hh>
#include <numeric>

#include "filters/axis/peak.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"
#include "filters/device/fft.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

void remove_strong_stripes(View<float> sinogram) {
  const Index angles = sinogram.shape.rows, columns = sinogram.shape.columns;
  std::vector<double> means(columns), heights(columns);
  for (Index k = 0; k < angles; ++k)
    for (Index u = 0; u < columns; ++u) means[u] += sinogram(0, k, u) / static_cast<double>(angles);
  const std::vector<double> usual = running_median(means, std::clamp<Index>(columns / 16, 4, 32));
  for (Index u = 0; u < columns; ++u) heights[u] = std::abs(means[u] - usual[u]);
  const double least = std::max(8 * median_of(heights), (std::ranges::max(usual) - std::ranges::min(usual)) / 20);
  for (Index u = 0; u < columns; ++u)
    for (Index k = 0; k < angles && heights[u] > least; ++k)
      sinogram(0, k, u) -= static_cast<float>(means[u] - usual[u]);
}

TrialSlices::TrialSlices(View<const float> sinogram, ThreadPool& threads)
    : threads_(threads), columns_(sinogram.shape.columns) {
  const std::vector<Index> views = spread_over({0, sinogram.shape.rows}, 400);
  for (const Index view : views)
    angles_deg_.push_back(180.0 * static_cast<double>(view) / static_cast<double>(sinogram.shape.rows));
  const Index length = fast_fft_length(3 * columns_), margin = columns_ / 2;
  // Detail that the views cannot carry would only add streaks.
  const double sigma = std::max(1.5, static_cast<double>(columns_) / static_cast<double>(2 * views.size()));
  slopes_.resize(views.size());
  threads.for_each(std::ssize(views), [&](Index i, int) {
    std::vector<std::complex<float>> row(length), spectrum(length);
    for (Index j = 0; j < length; ++j) row[j] = sinogram(0, views[i], std::clamp<Index>(j - columns_, 0, columns_ - 1));
    kissfft<float>(length, false).transform(row.data(), spectrum.data());
    for (Index j = 0; j < length; ++j) {
      const double frequency =
          radians(360) * static_cast<double>(2 * j < length ? j : j - length) / static_cast<double>(length);
      spectrum[j] *= std::complex<float>(
          0, static_cast<float>(frequency * std::abs(frequency) * std::exp(-std::pow(sigma * frequency, 2) / 2)));
    }
    kissfft<float>(length, true).transform(spectrum.data(), row.data());
    for (Index j = columns_ - margin; j < 2 * columns_ + margin; ++j) slopes_[i].push_back(row[j].real());
  });
}

double TrialSlices::roughness(double center) const {
  // Points spread over the slice stand for all its pixels.
  const Index side = std::min<Index>(columns_, 192), margin = columns_ / 2;
  const double radius = 0.48 * static_cast<double>(columns_), spacing = 2 * radius / static_cast<double>(side);
  const auto coordinate = [&](Index i) { return (static_cast<double>(i) + 0.5) * spacing - radius; };
  std::vector<double> sums(side);
  threads_.for_each(side, [&](Index i, int) {
    std::vector<std::complex<double>> gradients(side);
    for (std::size_t k = 0; k < slopes_.size(); ++k) {
      const Direction view = Direction::at(angles_deg_[k]);
      for (Index j = 0; j < side; ++j) {
        const double at =
            std::clamp(static_cast<double>(margin) + center + coordinate(j) * view.cos + coordinate(i) * view.sin, 0.0,
                       static_cast<double>(slopes_[k].size() - 2));
        const float* near = &slopes_[k][static_cast<Index>(at)];
        gradients[j] += std::complex(view.cos, view.sin) * (near[0] + (at - std::floor(at)) * (near[1] - near[0]));
      }
    }
    for (Index j = 0; j < side; ++j)
      sums[i] += std::hypot(coordinate(i), coordinate(j)) < radius ? std::abs(gradients[j]) : 0;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double TrialSlices::smoothest_near(double start, double step) const {
  for (Index reach = 4;; step /= 2, reach = 2) {
    std::vector<double> scores;
    for (Index i = -reach; i <= reach; ++i) scores.push_back(-roughness(start + static_cast<double>(i) * step));
    start += (Peak::of(scores).position - static_cast<double>(reach)) * step;
    if (step <= 0.5) return start;
  }
}

}  // namespace hst
