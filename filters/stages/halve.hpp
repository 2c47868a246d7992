// One level of a pyramid from the finer one before it.
#pragma once

#include <limits>

#include "filters/device/pixel_op.hpp"

namespace hst {

// The means of 2 x 2 samples of one plane or two. A sample past the edge repeats the last, which gives the mean of
// those that exist. Sums are in double precision, so that the host and every device give the same bits.
template <class T>
struct Halve {
  View<T> out;
  View<const T> fine;
  Index planes_together;

  HST_HD auto line(Index plane, Index row) const {
    const Index first = plane * planes_together, last = clamped(first + planes_together, first, fine.shape.planes) - 1;
    const Index below = clamped(2 * row + 1, row, fine.shape.rows - 1);
    return [a = fine.row(first, 2 * row), b = fine.row(first, below), c = fine.row(last, 2 * row),
            d = fine.row(last, below), end = static_cast<int>(fine.shape.columns)](int column) {
      const int left = 2 * column, right = left + 1 < end ? left + 1 : left;
      const auto pair = [&](const T* samples) { return value_of(samples[left]) + value_of(samples[right]); };
      return sample_of((pair(a) + pair(b) + pair(c) + pair(d)) / 8);
    };
  }

 private:
  HST_HD static double value_of(T sample) {
    if constexpr (std::is_same_v<T, Half>)
      return static_cast<float>(sample);
    else
      return static_cast<double>(sample);
  }

  HST_HD static T sample_of(double value) {
    if constexpr (std::is_integral_v<T>) {
      constexpr T largest = std::numeric_limits<T>::max();
      return value >= static_cast<double>(largest) ? largest : static_cast<T>(round(value));
    } else if constexpr (std::is_same_v<T, Half>) {
      return Half(static_cast<float>(value));
    } else {
      return static_cast<T>(value);
    }
  }
};

using HalveOps = PixelOps<Halve<std::uint8_t>, Halve<std::uint16_t>, Halve<Half>, Halve<float>>;

}  // namespace hst
