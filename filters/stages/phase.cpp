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

namespace {

std::vector<float> response_of(const PhaseKernel& kernel, const FftShape& fft) {
  const auto squared_frequency = [](Index i, Index size) { return std::pow(std::min(i, size - i) / double(size), 2); };
  std::vector<float> factors(fft.height * fft.row_floats());
  for (Index i = 0; i < fft.height; ++i)
    for (Index j = 0; j < fft.length; ++j) {
      const double gain = kernel.gain(squared_frequency(i, fft.height) + squared_frequency(j, fft.length));
      std::fill_n(&factors[2 * (i * fft.length + j)], 2, static_cast<float>(gain));
    }
  return factors;
}

}  // namespace

PhaseFilter::PhaseFilter(Arena& arena, const PhaseSpec& spec) : backend_(arena.backend()), spec_(spec) {
  const FftShape fft = spec.fft();
  response_ = arena.upload<float>(fft.height * fft.row_floats(), [&] { return response_of(spec.kernel, fft); });
  packed_ = arena.take_zeros<float>(fft.floats());  // A short tile transforms the rest too, and ignores it.
  fft_ = arena.plan_fft(fft);
}

void PhaseFilter::apply(View<const float> projections, Index first_row, View<float> out) const {
  const FftShape fft = spec_.fft();
  const Index margin = spec_.kernel.margin();
  const View<const float> response = response_.view({1, fft.height, fft.row_floats()});
  for (Range rest{0, out.shape.planes}; !rest.empty();) {
    const Range some = rest.piece(0, 2 * fft.count);
    const auto packed = packed_.view({ceil_div(some.size(), 2), fft.height, fft.row_floats()});
    backend_->map({PackImages{packed, projections.planes(some), narrow<int>(margin - first_row), narrow<int>(margin)}});
    fft_->forward(packed.data);
    backend_->map({Multiply{packed, response}});  // It is real and even, so the two projections stay apart.
    fft_->inverse(packed.data);
    // Seen as sinograms, the pairs are neighbouring rows, as Unpack expects.
    const View<float> kept =
        packed.rows(Range{0, out.shape.rows}.shifted(margin)).columns({2 * margin, fft.row_floats()});
    backend_->map({Unpack{out.planes(some).transposed(), kept.transposed(), FftLayout::interleaved,
                          1.0F / static_cast<float>(fft.height * fft.length)}});
    rest.begin = some.end;
  }
}

Step PhaseRetrieval::bind(const StageSizes& largest, Arena& arena) const {
  const PhaseFilter filter(arena, {kernel_, largest.out, arena.machine().tile_bytes(gpu_tile_bytes)});
  return [filter](const StageCall& call) {
    filter.apply(call.in, call.out_rows.begin - call.in_rows.begin, call.out());
    return call.out();
  };
}

}  // namespace hst
