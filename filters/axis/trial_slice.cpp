#include "filters/axis/trial_slice.hpp"

#include <algorithm>
#include <numeric>

#include "filters/axis/peak.hpp"
#include "filters/base/host_fft.hpp"
#include "filters/base/ranges.hpp"
#include "filters/device/fft.hpp"

namespace hst {

TrialSlices::TrialSlices(View<const float> sinogram, ThreadPool& threads)
    : threads_(threads), columns_(sinogram.shape.columns) {
  const std::vector<Index> views = spread_over({0, sinogram.shape.rows}, 400);
  for (const Index view : views)
    directions_.push_back(Direction::at(180.0 * static_cast<double>(view) / static_cast<double>(sinogram.shape.rows)));
  const Index length = fast_fft_length(3 * columns_), margin = columns_ / 2;
  // Detail that the views cannot carry would only add streaks.
  const double sigma = std::max(1.5, static_cast<double>(columns_) / static_cast<double>(2 * views.size()));
  filtered_.resize(views.size());
  threads.for_each(std::ssize(views), [&](Index i, int) {
    std::vector<std::complex<float>> row(length), spectrum(length);
    for (Index j = 0; j < length; ++j) row[j] = sinogram(0, views[i], std::clamp<Index>(j - columns_, 0, columns_ - 1));
    HostFft<float> fft(length);
    fft.forward(row.data(), spectrum.data());
    for (Index j = 0; j < length; ++j) {
      const double frequency =
          radians(360) * static_cast<double>(2 * j < length ? j : j - length) / static_cast<double>(length);
      // The ramp filter, and i times its derivative.
      spectrum[j] *=
          static_cast<float>((1 - frequency) * std::abs(frequency) * std::exp(-std::pow(sigma * frequency, 2) / 2));
    }
    fft.inverse(spectrum.data(), row.data());
    filtered_[i].assign(row.begin() + columns_ - margin, row.begin() + 2 * columns_ + margin);
  });
}

SliceFlaws TrialSlices::flaws(double center) const {
  // Points spread over the slice stand for all its pixels.
  const Index side = std::min<Index>(columns_, 192), margin = columns_ / 2;
  const double radius = 0.48 * static_cast<double>(columns_), spacing = 2 * radius / static_cast<double>(side);
  const auto coordinate = [&](Index i) { return (static_cast<double>(i) + 0.5) * spacing - radius; };
  std::vector<SliceFlaws> lines(side);
  threads_.for_each(side, [&](Index i, int) {
    std::vector<double> values(side), across(side), down(side);
    for (std::size_t k = 0; k < filtered_.size(); ++k) {
      const Direction& view = directions_[k];
      const double start = static_cast<double>(margin) + center + coordinate(i) * view.sin;
      for (Index j = 0; j < side; ++j) {
        const double at =
            std::clamp(start + coordinate(j) * view.cos, 0.0, static_cast<double>(filtered_[k].size() - 2));
        const std::complex<float>* near = &filtered_[k][static_cast<Index>(at)];
        const std::complex<float> sample = near[0] + static_cast<float>(at - std::floor(at)) * (near[1] - near[0]);
        values[j] += sample.real();
        across[j] += view.cos * sample.imag();
        down[j] += view.sin * sample.imag();
      }
    }
    for (Index j = 0; j < side; ++j) {
      if (std::hypot(coordinate(i), coordinate(j)) > radius) continue;
      lines[i].roughness += std::hypot(across[j], down[j]);
      lines[i].negative += std::max(-values[j], 0.0);
    }
  });
  return std::accumulate(lines.begin(), lines.end(), SliceFlaws{}, [](const SliceFlaws& sum, const SliceFlaws& line) {
    return SliceFlaws{sum.roughness + line.roughness, sum.negative + line.negative};
  });
}

double TrialSlices::smoothest_near(double start, double step) const {
  for (Index reach = 4;; step /= 2, reach = 2) {
    std::vector<double> scores;
    for (Index i = -reach; i <= reach; ++i) scores.push_back(-flaws(start + static_cast<double>(i) * step).roughness);
    start += (Peak::of(scores).position - static_cast<double>(reach)) * step;
    if (step <= 0.5) return start;
  }
}

}  // namespace hst
