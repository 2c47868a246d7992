#include "filters/stages/phase.hpp"

#include <algorithm>
#include <numbers>

#include "filters/stages/pack.hpp"
#include "filters/stages/phase_ops.hpp"

namespace hst {

using std::numbers::pi;

double PhaseKernel::paganin_length(double delta_beta, double energy_kev, double distance_m, double pixel_size_um) {
  const double wavelength_m = 1.23984198e-9 / energy_kev;
  return std::sqrt(wavelength_m * distance_m * delta_beta / (4 * pi)) / (pixel_size_um * 1e-6);
}

Index PhaseKernel::margin() const {
  return static_cast<Index>(std::max(16.0, std::ceil(8 * length)) + std::ceil(4 * unsharp_sigma));
}

double PhaseKernel::gain(double frequency_squared) const {
  const double blurred = std::exp(-2 * pi * pi * unsharp_sigma * unsharp_sigma * frequency_squared);
  return (1 + unsharp_amount * (1 - blurred)) / (1 + 4 * pi * pi * length * length * frequency_squared);
}

FftShape PhaseSpec::fft() const {
  FftShape shape{1, fast_fft_length(largest.rows + 2 * kernel.margin()),
                 fast_fft_length(largest.columns + 2 * kernel.margin())};
  shape.count = std::clamp<Index>(tile_bytes / shape.bytes(), 1, ceil_div(largest.planes, 2));
  return shape;
}

// The packed images, the FFT library's work area, and the response.
Index PhaseSpec::device_bytes() const { return 2 * fft().bytes() + fft().bytes() / fft().count; }

PhaseFilter::PhaseFilter(Backend& backend, const PhaseSpec& spec) : backend_(backend), spec_(spec) {
  const FftShape fft = spec.fft();
  const auto squared_frequency = [](Index i, Index size) { return std::pow(std::min(i, size - i) / double(size), 2); };
  std::vector<float> factors(fft.height * fft.row_floats());
  for (Index i = 0; i < fft.height; ++i)
    for (Index j = 0; j < fft.length; ++j) {
      const double gain = spec.kernel.gain(squared_frequency(i, fft.height) + squared_frequency(j, fft.length));
      std::fill_n(&factors[2 * (i * fft.length + j)], 2, static_cast<float>(gain));
    }
  response_ = backend.upload(factors);
  packed_ = backend.allocate(fft.bytes());
  backend.zero(packed_.as<float>(), fft.bytes());  // A short tile transforms the rest too, and ignores it.
  fft_ = backend.plan_fft(fft);
}

void PhaseFilter::apply(View<const float> projections, Index first_row, View<float> out) {
  const FftShape fft = spec_.fft();
  const Index margin = spec_.kernel.margin();
  const View<const float> response = response_.view<float>({1, fft.height, fft.row_floats()});
  for (Range rest{0, out.shape.planes}; !rest.empty();) {
    const Range some = rest.piece(0, 2 * fft.count);
    const auto packed = packed_.view<float>({ceil_div(some.size(), 2), fft.height, fft.row_floats()});
    backend_.map({PackImages{packed, projections.planes(some), narrow<int>(margin - first_row), narrow<int>(margin)}});
    fft_->forward(packed.data);
    backend_.map({Multiply{packed, response}});  // It is real and even, so the two projections stay apart.
    fft_->inverse(packed.data);
    // Seen as sinograms, the pairs are neighbouring rows, as Unpack expects.
    const View<float> kept =
        packed.rows(Range{0, out.shape.rows}.shifted(margin)).columns({2 * margin, fft.row_floats()});
    backend_.map({Unpack{out.planes(some).transposed(), kept.transposed(), FftLayout::interleaved,
                         1.0F / static_cast<float>(fft.height * fft.length)}});
    rest.begin = some.end;
  }
}

}  // namespace hst
