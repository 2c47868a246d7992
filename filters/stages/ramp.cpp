#include "filters/stages/ramp.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

#include "filters/base/host_fft.hpp"
#include "filters/stages/pack.hpp"

namespace hst {
namespace {

using std::numbers::pi;

// `x` is the frequency over the cut-off.
double window_gain(Window window, double x) {
  if (window == Window::butterworth) return 1 / (1 + std::pow(x, 8));
  if (x > 1) return 0;
  // clang-format off
  switch (window) {
    case Window::shepp_logan: return x == 0 ? 1 : std::sin(pi * x / 2) / (pi * x / 2);
    case Window::cosine: return std::cos(pi * x / 2);
    case Window::hamming: return 0.54 + 0.46 * std::cos(pi * x);
    case Window::hann: return 0.5 + 0.5 * std::cos(pi * x);
    case Window::parzen: return x <= 0.5 ? 1 - 6 * x * x * (1 - x) : 2 * std::pow(1 - x, 3);
    default: return 1;
  }
  // clang-format on
}

// The CPU transforms 16 signals side by side.
constexpr Index signals_a_worker = 16;

Index signal_bytes(const RampSpec& spec) { return 2 * spec.length() * bytes_of<float>; }

Index ramp_workers(const Machine& machine, const RampSpec& spec) {
  const Index signals = spec.largest.planes * ceil_div(spec.largest.rows, 2);
  return FftTiles::workers_for(machine, spec.tile_bytes, signals_a_worker * signal_bytes(spec),
                               signals / signals_a_worker);
}

RampSpec share_of(RampSpec spec, Index workers) {
  // A thread's tile is small enough for its own cache, and large enough to outweigh the calls.
  const Index unit = signals_a_worker * signal_bytes(spec);
  if (workers > 1) spec.tile_bytes = std::max<Index>(std::min(spec.tile_bytes / workers, 256 * kib) / unit, 1) * unit;
  if (spec.layout == FftLayout::planar && spec.length() % 2 != 0)
    throw UsageError(concat("the planar layout without padding needs an even row length, not ", spec.length()));
  return spec;
}

}  // namespace

std::vector<double> ramp_response(Index length, Window window, double cutoff) {
  // The transform of the sampled kernel. Sampling |frequency| instead would shift every grey value.
  std::vector<std::complex<double>> kernel(length), spectrum(length);
  for (Index i = 0; i < length; ++i) {
    const Index distance = std::min(i, length - i);
    kernel[i] = distance == 0 ? 0.25 : distance % 2 == 0 ? 0 : -1 / std::pow(pi * distance, 2);
  }
  HostFft<double>(length).forward(kernel.data(), spectrum.data());
  std::vector<double> response(length);
  for (Index i = 0; i < length; ++i) {
    const Index frequency = std::min(i, length - i);
    response[i] = spectrum[frequency].real() * window_gain(window, 2.0 * frequency / length / cutoff);
  }
  return response;
}

Shape RampSpec::tile() const {
  const Index room = std::max<Index>(tile_bytes / signal_bytes(*this), 1);
  const auto even_share = [](Index total, Index most) { return ceil_div(total, ceil_div(total, most)); };
  const Index pairs = even_share(ceil_div(largest.rows, 2), room);
  return {even_share(largest.planes, room / pairs), 2 * pairs, largest.columns};
}

FftShape RampSpec::fft() const {
  const Index rows = tile().planes * tile().rows;
  return layout == FftLayout::planar ? FftShape{rows, 1, length(), true} : FftShape{rows / 2, 1, length(), false};
}

RampFilter::RampFilter(Arena& arena, const RampSpec& spec)
    : backend_(arena.backend()),
      workers_(ramp_workers(arena.machine(), spec)),
      spec_(share_of(spec, workers_)),
      response_(arena.take<float>(spec_.fft().row_floats())),
      tiles_(arena, spec_.fft(), workers_) {
  if (backend_ != nullptr) set_response(ramp_response(spec.length(), spec.window, spec.cutoff));
}

void RampFilter::set_response(const std::vector<double>& gains) const {
  std::vector<float> factors(response_.count);
  for (Index i = 0; i < std::ssize(factors); ++i) factors[i] = static_cast<float>(gains[i / 2]);
  backend_->copy({response_.data, factors.data(), response_.count * bytes_of<float>});
  backend_->wait();
}

void RampFilter::apply(View<float> sinograms, const float* row_weights) const {
  if (sinograms.shape.columns != spec_.largest.columns)
    throw Error(
        concat("the ramp filter was planned for ", spec_.largest.columns, " columns, not ", sinograms.shape.columns));
  const Shape tile = spec_.tile();
  const FftShape fft = spec_.fft();
  const View<const float> response{response_.data, {}, 0, 0};
  const Range all_planes{0, sinograms.shape.planes}, all_rows{0, sinograms.shape.rows};
  const Index down = ceil_div(all_rows.size(), tile.rows);
  tiles_.for_each(ceil_div(all_planes.size(), tile.planes) * down, [&](Index number, const FftTiles::Tile& own) {
    const Range rows = all_rows.piece(number % down, tile.rows);
    const View<float> part = sinograms.planes(all_planes.piece(number / down, tile.planes)).rows(rows);
    const Index pairs = ceil_div(rows.size(), 2);
    const auto spectra = own.packed.view({part.shape.planes, fft.real ? 2 * pairs : pairs, fft.row_floats()});
    const View<float> packed = spectra.columns({0, fft.real ? fft.length : 2 * fft.length});

    backend_->map({Pack{packed, part, spec_.layout, spec_.padding}});
    own.fft->forward(packed.data);
    backend_->map({Multiply{spectra, response}});
    own.fft->inverse(packed.data);
    const float* weights = row_weights != nullptr ? row_weights + rows.begin : nullptr;
    backend_->map({Unpack{part, packed, spec_.layout, 1.0F / fft.length, weights}});
  });
}

}  // namespace hst
