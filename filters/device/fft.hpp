// Batches of Fourier transforms, in place and unscaled: forward then inverse multiplies by the number of samples.
#pragma once

#include "hst/view.hpp"

namespace hst {

// `count` signals, one after another, each of `height` rows of `length` samples.
struct FftShape {
  Index count = 1, height = 1, length = 0;
  bool real = false;  // Only for an even length and a height of 1.

  // A real row has room for its length / 2 + 1 complex results.
  Index row_floats() const { return real ? length + 2 : 2 * length; }
  Index floats() const { return count * height * row_floats(); }
  Index bytes() const { return floats() * bytes_of<float>; }
  bool operator==(const FftShape&) const = default;
};

class Fft {
 public:
  virtual ~Fft() = default;
  virtual void forward(float* signals) = 0;
  virtual void inverse(float* signals) = 0;
};

// The smallest even number from `at_least` on with no prime factor above 5, which every FFT library does fast.
constexpr Index fast_fft_length(Index at_least) {
  for (Index length = round_up(at_least < 2 ? 2 : at_least, 2);; length += 2) {
    Index rest = length;
    for (Index factor = 2; factor <= 5; ++factor)
      while (rest % factor == 0) rest /= factor;
    if (rest == 1) return length;
  }
}

}  // namespace hst
