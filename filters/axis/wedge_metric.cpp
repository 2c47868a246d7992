#include "filters/axis/wedge_metric.hpp"

#include <algorithm>
#include <complex>

#include "filters/axis/peak.hpp"
#include "filters/axis/smoothing.hpp"
#include "filters/base/host_fft.hpp"
#include "filters/device/fft.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {
namespace {

using ComplexFloat = std::complex<float>;

// The transform along the angles does not depend on the axis, so it is taken once, and only for a sample of the
// frequencies. A trial then costs one short FFT for each of them.
class Metric {
 public:
  Metric(View<const float> sinogram, ThreadPool& threads)
      : angles_(sinogram.shape.rows), columns_(sinogram.shape.columns), length_(fast_fft_length(columns_)) {
    const Index lowest = std::min<Index>(20, angles_ / 10) + 4,
                step = (angles_ - lowest) / 48 * 2 + 1;  // Odd and even.
    for (Index k = lowest; k < angles_; k += step) frequencies_.push_back(k);
    spectra_.resize(frequencies_.size());
    const Smoother smooth(2);
    threads.for_each(std::ssize(frequencies_), [&](Index i, int) {
      // Smoothing along the angles is folded into the weights.
      std::vector<ComplexFloat> weights(angles_);
      for (Index a = 0; a < angles_; ++a)
        for (Index offset = -smooth.radius(); offset <= smooth.radius(); ++offset)
          weights[std::clamp<Index>(a + offset, 0, angles_ - 1)] += smooth.tap(offset) * task(-frequencies_[i] * a);
      spectra_[i].resize(columns_);
      for (Index a = 0; a < angles_; ++a)
        for (Index u = 0; u < columns_; ++u) spectra_[i][u] += weights[a] * sinogram(0, a, u);
    });
  }

  // For the axis at column `twice_center` / 2, with the columns smoothed by `sigma`.
  double operator()(Index twice_center, double sigma) const {
    HostFft<float> fft(length_);
    std::vector<ComplexFloat> row(length_), spectrum(length_);
    double sum = 0;
    for (std::size_t i = 0; i < frequencies_.size(); ++i) {
      const Index k = frequencies_[i];
      const std::vector<ComplexFloat>& own = spectra_[i];
      // Where the mirror image is off the detector, the column's own values run backwards, which joins up smoothly.
      for (Index u = 0; u < columns_; ++u) {
        const Index mirrored = twice_center - u;
        row[u] = own[u] + (mirrored >= 0 && mirrored < columns_ ? own[mirrored] * (k % 2 == 0 ? 1.0F : -1.0F)
                                                                : std::conj(own[u]) * task(k));
      }
      for (Index u = columns_; u < length_; ++u)
        row[u] = row[columns_ - 1] +
                 (row[0] - row[columns_ - 1]) * (float(u - columns_ + 1) / float(length_ - columns_ + 1));
      fft.forward(row.data(), spectrum.data());
      // Outside the wedge of a sample whose radius is a quarter of the width.
      const auto highest = std::min(static_cast<Index>(k * length_ / (radians(90) * columns_)), length_ / 2 - 1);
      for (Index j = 2; j <= highest; ++j)
        sum += (std::sqrt(std::norm(spectrum[j])) + std::sqrt(std::norm(spectrum[length_ - j]))) *
               std::exp(-2 * std::pow(radians(180) * sigma * j / length_, 2));
    }
    return sum;
  }

 private:
  // The phase of this many steps.
  ComplexFloat task(Index steps) const {
    return std::polar(1.0F, static_cast<float>(radians(180.0 * (steps % (2 * angles_)) / angles_)));
  }

  Index angles_, columns_, length_;
  std::vector<Index> frequencies_;
  std::vector<std::vector<ComplexFloat>> spectra_;
};

}  // namespace

WedgeMinimum minimise_wedge_metric(View<const float> sinogram, ThreadPool& threads) {
  const Index columns = sinogram.shape.columns;
  if (columns < 16 || sinogram.shape.rows < 16) return {(columns - 1) / 2.0};
  const Metric metric(sinogram, threads);
  const auto negated = [&](const Steps& trials, double sigma) {
    std::vector<double> values(trials.count);
    threads.for_each(trials.count, [&](Index i, int) { values[i] = -metric(trials[i], sigma); });
    return values;
  };

  const Index stride = ceil_div(columns, 128), reach = columns / 2 / stride;
  const Steps coarse{columns - 1 - reach * stride, 2 * reach + 1, stride};
  std::vector<double> values = negated(coarse, std::max(1.0, stride / 2.0));
  const Peak rough = Peak::of(values);
  std::nth_element(values.begin(), values.begin() + reach, values.end());

  const Steps fine{coarse[rough.at] - 2 * stride - 2, 4 * stride + 5, 1};
  const Peak exact = Peak::of(negated(fine, 2));
  return {(fine.first + exact.position) / 2, values[reach] < 0 ? rough.height / values[reach] : 1, rough.at_end};
}

}  // namespace hst
