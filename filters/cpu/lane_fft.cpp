#include "filters/cpu/lane_fft.hpp"

#include <algorithm>
#include <numbers>

namespace hst::cpu {
namespace {

// Odd factors come first, so that the short passes, which are the most, have the cheapest butterflies.
Index next_radix(Index span) {
  Index odd = span;
  while (odd % 2 == 0) odd /= 2;
  for (Index factor = 3; factor <= odd; factor += 2)
    if (odd % factor == 0) return factor;
  return span % 4 == 0 ? 4 : 2;
}

}  // namespace

std::complex<float> root_of_unity(Index turns, Index of) {
  return std::complex<float>(
      std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(of)));
}

LaneFft::LaneFft(Index length) : length_(length) {
  for (Index span = length; span > 1; span /= passes_.back().radix) {
    Pass& pass = passes_.emplace_back(Pass{next_radix(span), span});
    largest_radix_ = std::max(largest_radix_, pass.radix);
    for (Index i = 0; i < pass.radix; ++i) pass.roots.push_back(root_of_unity(i, pass.radix));
    for (Index j = 0; j < span / pass.radix; ++j)
      for (Index k = 1; k < pass.radix; ++k) pass.twiddles.push_back(root_of_unity(j * k, span));
  }
}

std::vector<Index> LaneFft::places(bool inverse) const {
  std::vector<Index> places(length_);
  for (Index result = 0; result < length_; ++result) {
    Index digits = inverse ? (length_ - result) % length_ : result;
    for (const Pass& pass : passes_) {
      places[result] += digits % pass.radix * (pass.span / pass.radix);
      digits /= pass.radix;
    }
  }
  return places;
}

}  // namespace hst::cpu
