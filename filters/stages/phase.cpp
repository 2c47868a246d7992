#include "filters/stages/phase.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

#include "filters/base/host_fft.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/phase_ops.hpp"

namespace hst {

using std::numbers::pi;

double PhaseKernel::fresnel_area_of(double energy_kev, double distance_m, double pixel_size_um) {
  return 1.23984198e-9 / energy_kev * distance_m / std::pow(pixel_size_um * 1e-6, 2);
}

double PhaseKernel::paganin_length(double delta_beta, double energy_kev, double distance_m, double pixel_size_um) {
  return std::sqrt(fresnel_area_of(energy_kev, distance_m, pixel_size_um) * delta_beta / (4 * pi));
}

Index PhaseKernel::margin() const {
  const double reach = fresnel_area > 0 ? std::max(11 * length, fringe_reach) : 8 * length;
  return static_cast<Index>(std::max(16.0, std::ceil(reach)) + std::ceil(4 * unsharp_sigma));
}

double PhaseKernel::gain(double frequency_squared) const {
  const double blurred = std::exp(-2 * pi * pi * unsharp_sigma * unsharp_sigma * frequency_squared);
  const double sharpening = 1 + unsharp_amount * (1 - blurred);
  if (fresnel_area == 0) return sharpening / (1 + 4 * pi * pi * length * length * frequency_squared);
  const double delta_beta = 4 * pi * length * length / fresnel_area, phase = pi * fresnel_area * frequency_squared;
  const double transfer = std::cos(phase) + delta_beta * std::sin(phase);
  // The damping sets in between the first maximum and the first zero, so that grey values stay as they are.
  const double onset = std::sin(clamped(phase - std::atan(delta_beta), 0.0, pi / 2));
  constexpr double damping = 0.01;
  return sharpening * transfer / (transfer * transfer + damping * (1 + delta_beta * delta_beta) * onset * onset);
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

// One quadrant of the kernel, up to the margin, where it is faded out. It does not depend on the rows of a slab.
std::vector<std::vector<double>> quadrant_of(const PhaseKernel& kernel) {
  const Index margin = kernel.margin(), period = fast_fft_length(3 * margin);
  HostFft<double> fft(period);
  std::vector<std::complex<double>> line(period), spectrum(period);
  const auto faded_transform = [&](const auto& gain) {
    for (Index i = 0; i <= period / 2; ++i) line[i] = line[(period - i) % period] = gain(i);
    fft.forward(line.data(), spectrum.data());
    std::vector<double> taps(margin + 1);
    for (Index i = 0; i <= margin; ++i)
      taps[i] = spectrum[i].real() / period * std::pow(std::sin(pi / 2 * std::min(4 - 4.0 * i / (margin + 1), 1.0)), 2);
    return taps;
  };
  std::vector<std::vector<double>> across, quadrant;
  for (Index v = 0; v <= period / 2; ++v)
    across.push_back(faded_transform([&](Index u) { return kernel.gain((u * u + v * v) / std::pow(period, 2)); }));
  for (Index x = 0; x <= margin; ++x) quadrant.push_back(faded_transform([&](Index v) { return across[v][x]; }));
  return quadrant;
}

// In both parts of a complex image, so that its transform is laid out as response_of() gives it.
std::vector<float> taps_of(const PhaseKernel& kernel, const FftShape& fft) {
  const std::vector<std::vector<double>> quadrant = quadrant_of(kernel);
  const Index margin = kernel.margin();
  double sum = 0;
  for (Index y = -margin; y <= margin; ++y)
    for (Index x = -margin; x <= margin; ++x) sum += quadrant[std::abs(y)][std::abs(x)];
  std::vector<float> image(fft.height * fft.row_floats());
  for (Index y = -margin; y <= margin; ++y)
    for (Index x = -margin; x <= margin; ++x)
      std::fill_n(&image[2 * ((y + fft.height) % fft.height * fft.length + (x + fft.length) % fft.length)], 2,
                  static_cast<float>(quadrant[std::abs(y)][std::abs(x)] / sum));
  return image;
}

}  // namespace

// An image does not fit a cache, so a thread may have a larger tile than the spec's share.
PhaseFilter::PhaseFilter(Arena& arena, const PhaseSpec& spec)
    : backend_(arena.backend()),
      workers_(FftTiles::workers_for(arena.machine(),
                                     std::min(16 * spec.tile_bytes, arena.machine().device_budget() / 32),
                                     PhaseSpec{spec.kernel, spec.largest, 0}.fft().bytes(), spec.largest.planes / 2)),
      spec_{spec.kernel, spec.largest, workers_ > 1 ? 0 : spec.tile_bytes},
      response_(arena.take<float>(spec_.fft().height * spec_.fft().row_floats())),
      tiles_(arena, spec_.fft(), workers_) {
  if (backend_ != nullptr) load_response();
}

// The contrast transfer function's kernel has no end, so its response is that of the part within the margin.
void PhaseFilter::load_response() const {
  const bool is_cut = spec_.kernel.fresnel_area > 0;
  const std::vector<float> values = (is_cut ? taps_of : response_of)(spec_.kernel, spec_.fft());
  const Index bytes = response_.count * bytes_of<float>;
  tiles_.for_each(1, [&](Index, const FftTiles::Tile& tile) {
    backend_->copy({is_cut ? tile.packed.data : response_.data, values.data(), bytes});
    if (!is_cut) return;
    tile.fft->forward(tile.packed.data);
    backend_->copy({response_.data, tile.packed.data, bytes});
  });
  backend_->wait();
}

void PhaseFilter::apply(View<const float> projections, Index first_row, View<float> out) const {
  const FftShape fft = spec_.fft();
  const Index margin = spec_.kernel.margin();
  const View<const float> response = response_.view({1, fft.height, fft.row_floats()});
  tiles_.for_each(ceil_div(out.shape.planes, 2 * fft.count), [&](Index number, const FftTiles::Tile& tile) {
    const Range some = Range{0, out.shape.planes}.piece(number, 2 * fft.count);
    const auto packed = tile.packed.view({ceil_div(some.size(), 2), fft.height, fft.row_floats()});
    backend_->map({PackImages{packed, projections.planes(some), narrow<int>(margin - first_row), narrow<int>(margin)}});
    tile.fft->forward(packed.data);
    backend_->map({Multiply{packed, response}});  // It is real and even, so the two projections stay apart.
    tile.fft->inverse(packed.data);
    // Seen as sinograms, the pairs are neighbouring rows, as Unpack expects.
    const View<float> kept =
        packed.rows(Range{0, out.shape.rows}.shifted(margin)).columns({2 * margin, fft.row_floats()});
    backend_->map({Unpack{out.planes(some).transposed(), kept.transposed(), FftLayout::interleaved,
                          1.0F / static_cast<float>(fft.height * fft.length)}});
  });
}

Step PhaseRetrieval::bind(const StageSizes& largest, Arena& arena) const {
  const PhaseFilter filter(arena, {kernel_, largest.out, arena.machine().tile_bytes(gpu_tile_bytes)});
  return [filter](const StageCall& call) {
    filter.apply(call.in, call.out_rows.begin - call.in_rows.begin, call.out());
    return call.out();
  };
}

}  // namespace hst
