// The ramp filter, for every back end: pack, transform, multiply, transform back, unpack.
#pragma once

#include <memory>
#include <vector>

#include "filters/stages/fft_tiles.hpp"
#include "hst/choices.hpp"

namespace hst {

// The filter's gain at each of `length` frequencies, in the FFT's order.
std::vector<double> ramp_response(Index length, Window window, double cutoff);

struct RampSpec {
  Shape largest;  // Of the sinograms in one call.
  Window window = Window::ramp;
  double cutoff = 1;
  Padding padding = Padding::edge;
  FftLayout layout = FftLayout::interleaved;
  Index tile_bytes = 16 * mib;  // Rows pass through buffers of about this size in all, so that they stay in the cache.

  Index length() const { return padding == Padding::none ? largest.columns : fast_fft_length(2 * largest.columns); }
  Shape tile() const;
  FftShape fft() const;
};

class RampFilter {
 public:
  static constexpr Index gpu_tile_bytes = 24 * mib;  // The fastest measured.

  RampFilter(Arena& arena, const RampSpec& spec);

  // Puts another filter in the ramp's place, in the form of ramp_response(). It waits for the device.
  void set_response(const std::vector<double>& gains) const;

  // Filters each row in place. `row_weights`, on the device, holds a factor for each row of a plane, or is null.
  // A row's rounding depends on its partner in the pair, so planes should be sinograms: slices then stay independent.
  void apply(View<float> sinograms, const float* row_weights = nullptr) const;

 private:
  Backend* backend_;
  Index workers_;
  RampSpec spec_;  // For one worker.
  Allocation<float> response_;
  FftTiles tiles_;
};

}  // namespace hst
