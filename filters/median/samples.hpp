// What every median algorithm does with single samples: finding them beyond the edges, ordering and replacing them.
#pragma once

#include <cmath>
#include <cstdint>

#include "hst/median.hpp"

namespace hst::medians {

// The position inside [0, size) that stands for `position`, or -1 if none does.
HST_HD inline int source_position(int position, int size, Edges edges) {
  if (static_cast<unsigned>(position) < static_cast<unsigned>(size)) return position;
  if (edges == Edges::constant || edges == Edges::shrink) return -1;
  if (edges == Edges::nearest || size == 1) return position < 0 ? 0 : size - 1;
  const int repeats = edges == Edges::reflect ? 1 : 0;
  while (position < 0 || position >= size)
    position = (position < 0 ? 0 : 2 * (size - 1 + repeats)) - repeats - position;
  return position;
}

// Keys are unsigned integers that sort as their samples do, so that one algorithm serves every type.
template <class T>
struct Keys {
  using Key = std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>,
                                 std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  static constexpr Key sign = Key{1} << (8 * sizeof(T) - 1), ones = static_cast<Key>(~Key{0});

  HST_HD static Key of(T sample) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<Key>(sample) ^ (std::is_signed_v<T> ? sign : 0);
    } else {
      const auto bits = same_bits<Key>(sample);
      return bits ^ (bits >= sign ? ones : sign);
    }
  }
  HST_HD static T sample(Key key) {
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(key ^ (std::is_signed_v<T> ? sign : 0));
    else
      return same_bits<T>(static_cast<Key>(key ^ (key >= sign ? sign : ones)));
  }
};

template <class T>
HST_HD bool is_nan(T sample) {
  if constexpr (std::is_same_v<T, Half>)
    return (sample.bits & 0x7fffU) > 0x7c00U;
  else if constexpr (std::is_floating_point_v<T>)
    return sample != sample;  // NOLINT(misc-redundant-expression)
  else
    return false;
}

template <class T>
struct Sample {
  T value;
  bool present;  // Else it is left out of every window.
};

// The position may lie beyond the edges.
template <class T>
HST_HD Sample<T> sample_at(const MedianJob& job, Index plane, int row, int column) {
  const View<const T> in = job.in.as<T>();
  row = source_position(row, static_cast<int>(in.shape.rows), job.filter.edges);
  column = source_position(column, static_cast<int>(in.shape.columns), job.filter.edges);
  if ((row | column) < 0) return {T{}, job.filter.edges == Edges::constant};
  const T value = in(plane, row, column);
  return {value, !is_nan(value)};
}

// A pixel's output, given its median.
template <class T>
class Choice {
  // Differences are exact in it, up to the rounding of floating-point samples.
  using Real = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;

 public:
  HST_HD explicit Choice(const MedianFilter& filter)
      : all_(filter.replace == Replace::all),
        above_(static_cast<Real>(filter.threshold)),
        below_(filter.replace == Replace::outliers ? -above_ : -static_cast<Real>(INFINITY)) {}

  HST_HD T operator()(T pixel, T median) const {
    const Real excess = difference(pixel, median);
    return (all_ | (excess > above_) | (excess < below_)) ? median : pixel;
  }

 private:
  HST_HD static Real difference(T first, T second) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      const std::uint64_t one = Keys<T>::of(first), other = Keys<T>::of(second);
      return one >= other ? static_cast<Real>(one - other) : -static_cast<Real>(other - one);
    } else {
      return static_cast<Real>(first) - static_cast<Real>(second);
    }
  }

  bool all_;
  Real above_, below_;
};

// The outputs that one thread of the CPU, or one block of the GPU, computes at a time.
struct Tile {
  Index plane;
  int top, left, rows, columns;
};

class Tiling {
 public:
  Tiling(const Shape& shape, int tile_rows, int tile_columns)
      : shape_(shape),
        rows_(tile_rows),
        columns_(tile_columns),
        down_(ceil_div(shape.rows, tile_rows)),
        across_(ceil_div(shape.columns, tile_columns)) {}

  Index count() const { return shape_.planes * down_ * across_; }

  // A GPU divides 32-bit numbers far faster, so the caller picks their type.
  template <class Number>
  HST_HD Tile operator[](Number number) const {
    const Number down = down_, across = across_, strip = number / across;
    const int top = static_cast<int>(strip % down) * rows_, left = static_cast<int>(number % across) * columns_;
    return {static_cast<Index>(strip / down), top, left, clamped(static_cast<int>(shape_.rows) - top, 0, rows_),
            clamped(static_cast<int>(shape_.columns) - left, 0, columns_)};
  }

 private:
  Shape shape_;
  int rows_, columns_, down_, across_;
};

}  // namespace hst::medians
