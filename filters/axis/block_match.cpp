#include "filters/axis/block_match.hpp"

#include <algorithm>
#include <numeric>

#include "filters/base/host_fft.hpp"
#include "filters/base/quantile.hpp"

namespace hst {
namespace {

using Square = std::vector<std::complex<float>>;

void transform_square(Square& square, Index side, HostFft<float>& fft, bool inverse = false) {
  Square column(side), turned(square.size());
  for (int pass = 0; pass < 2; ++pass) {
    for (Index line = 0; line < side; ++line) {
      for (Index i = 0; i < side; ++i) column[i] = square[i * side + line];
      inverse ? fft.inverse(column.data(), &turned[line * side]) : fft.forward(column.data(), &turned[line * side]);
    }
    square.swap(turned);
  }
}

// The top of the parabola through three values, from the middle one.
struct Summit {
  double shift = 0, rise = 0;

  static Summit of(double before, double middle, double after) {
    const double bend = before - 2 * middle + after;
    if (bend >= 0 || middle < std::max(before, after)) return {};
    const double shift = (before - after) / (2 * bend);
    return {shift, (after - before) * shift / 4};
  }
};

// The best fit for one step along the axis.
struct Overlay {
  Place offset{};
  double correlation = 0;
  double smoothness = 0;  // How like its neighbours a slice is. A true match is about as like.
  double slices = 0;

  double strength() const { return std::atanh(clamped(correlation, 0.0, 0.99)) * std::sqrt(slices); }
};

Overlay overlay_at(Index step, const AxialChanges& one, const AxialChanges& other) {
  const Index side = one.side;
  Square sum(side * side);
  Overlay overlay{{one.first[0] + step * one.step[0] - other.first[0], 0, 0}};
  std::array<double, 2> squares{}, products{};
  const Range shared = Range{0, std::ssize(other.slices)}.within({-step, std::ssize(one.slices) - step});
  for (Index slice = shared.begin; slice < shared.end; ++slice) {
    const std::array pair{&one.slices[slice + step], &other.slices[slice]};
    const Index rings = std::min(pair[0]->rings, pair[1]->rings);
    if (rings == 0) continue;
    overlay.slices += std::pow(2.0 * rings / side, 2);
    for (int k = 0; k < 2; ++k) {
      squares[k] += pair[k]->squares[rings - 1] + pair[k]->floor;
      products[k] += pair[k]->products[rings - 1];
    }
    const std::complex<float>*a = pair[0]->spectrum.data(), *b = pair[1]->spectrum.data();
    for (Index i = 0; i < std::ssize(pair[0]->spectrum); ++i)
      sum[i] += std::complex(a[i].real() * b[i].real() + a[i].imag() * b[i].imag(),
                             a[i].imag() * b[i].real() - a[i].real() * b[i].imag());
  }
  if (squares[0] * squares[1] <= 0) return overlay;
  // These rows stand for their mirror images too.
  for (Index i = side; i < side * side / 2; ++i) sum[i] *= 2;
  HostFft<float> fft(side);
  transform_square(sum, side, fft, true);

  const double scale = 1 / (std::sqrt(squares[0] * squares[1]) * side * side);
  const auto at = [&](Index row, Index column) {
    return sum[(row + side) % side * side + (column + side) % side].real() * scale;
  };
  const Index reach = side / 6;
  Index row = 0, column = 0;
  for (Index i = -reach; i <= reach; ++i)
    for (Index j = -reach; j <= reach; ++j)
      if (at(i, j) > at(row, column)) std::tie(row, column) = std::pair(i, j);
  const Summit down = Summit::of(at(row - 1, column), at(row, column), at(row + 1, column));
  const Summit across = Summit::of(at(row, column - 1), at(row, column), at(row, column + 1));
  overlay.offset[1] = (row + down.shift) * one.step[1];
  overlay.offset[2] = (column + across.shift) * one.step[2];
  overlay.correlation = at(row, column) + down.rise + across.rise;
  overlay.smoothness = std::min(products[0] / squares[0], products[1] / squares[1]);
  return overlay;
}

}  // namespace

AxialChanges::AxialChanges(const Block& block)
    : side(block.shape.rows), first(block.first), step(block.step), slices(block.shape.planes) {
  const Block smooth = smoothed(block, 1);
  const View<const float> values = smooth.view();
  // Across two slices, so that fine texture still matches when it is cut half a slice higher.
  const auto change = [&](Index slice, Index row, Index column) {
    return values(slice + 1, row, column) - values(slice - 1, row, column);
  };
  HostFft<float> fft(side);
  for (Index number = 1; number + 1 < block.shape.planes; ++number) {
    Slice& slice = slices[number];
    const double radius = std::min(block.radii[number - 1], block.radii[number + 1]);
    slice.rings = clamped<Index>(static_cast<Index>(radius / step[1]), 0, side / 2);
    slice.squares = slice.products = ByRing(slice.rings);
    const Index before = number > 1 ? number - 1 : number + 1;
    const Index after = number + 2 < block.shape.planes ? number + 1 : before;
    Square square(side * side);
    for (Index row = 0; row < side; ++row)
      for (Index column = 0; column < side; ++column) {
        const auto ring = static_cast<Index>(block.radius_at(row, column) / step[1]);
        if (ring >= slice.rings) continue;
        const float here = change(number, row, column);
        square[row * side + column] = here;
        slice.squares[ring] += double{here} * here;
        if (block.shape.planes > 3)
          slice.products[ring] += double{here} * (change(before, row, column) + change(after, row, column)) / 2;
        slice.floor += std::pow(1e-3 * values(number, row, column), 2);
      }
    for (ByRing* sums : {&slice.squares, &slice.products}) std::partial_sum(sums->begin(), sums->end(), sums->begin());
    transform_square(square, side, fft);
    slice.spectrum.assign(square.begin(), square.begin() + (side / 2 + 1) * side);
  }
}

std::vector<BlockMatch> matches_between(const AxialChanges& one, const AxialChanges& other, ThreadPool& threads) {
  const Range steps{3 - std::ssize(other.slices), std::ssize(one.slices) - 2};
  if (steps.size() < 3) return {};
  std::vector<Overlay> overlays(steps.size());
  threads.for_each(steps.size(),
                   [&](Index i, int /*thread*/) { overlays[i] = overlay_at(steps.begin + i, one, other); });
  std::vector<double> strengths(overlays.size());
  std::ranges::transform(overlays, strengths.begin(), &Overlay::strength);
  const double chance = median_of(strengths);

  std::vector<BlockMatch> matches;
  for (Index i = 1; i + 1 < steps.size(); ++i) {
    const Overlay &before = overlays[i - 1], &after = overlays[i + 1];
    Overlay peak = overlays[i];
    // The tips of two cones share so few voxels that anything fits.
    if (peak.slices < 0.5 || before.slices == 0 || after.slices == 0 || peak.correlation <= before.correlation ||
        peak.correlation < after.correlation)
      continue;
    const Summit summit = Summit::of(before.correlation, peak.correlation, after.correlation);
    peak.offset[0] += summit.shift * one.step[0];
    peak.correlation = std::min(peak.correlation + summit.rise, 1.0);
    if (peak.correlation > 0.9 || (peak.correlation > 0.2 && peak.strength() > 2.5 * chance))
      matches.push_back({peak.offset, peak.correlation, peak.strength(), peak.correlation > peak.smoothness - 0.05});
  }
  std::ranges::sort(matches, std::greater(), &BlockMatch::strength);
  return matches;
}

}  // namespace hst
