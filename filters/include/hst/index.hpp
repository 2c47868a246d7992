// Sizes, positions and ranges. All are signed and 64 bits wide, since a scan passes 2^31 elements.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define HST_HD __host__ __device__
#else
#define HST_HD
#endif

namespace hst {

using Index = std::int64_t;

inline constexpr Index kib = Index{1} << 10, mib = Index{1} << 20, gib = Index{1} << 30;

template <class T>
inline constexpr Index bytes_of = sizeof(T);

HST_HD constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
HST_HD constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

// Unlike std::clamp, it runs in kernels too.
template <class T>
HST_HD constexpr T clamped(T value, T low, T high) {
  const T raised = value < low ? low : value;
  return raised > high ? high : raised;
}

// The positions from `begin` up to, but without, `end`.
struct Range {
  Index begin = 0, end = 0;

  HST_HD constexpr Index size() const { return end - begin; }
  HST_HD constexpr bool empty() const { return end <= begin; }
  HST_HD constexpr bool contains(Index position) const { return position >= begin && position < end; }
  constexpr bool contains(Range other) const { return other.begin >= begin && other.end <= end; }
  constexpr Range shifted(Index by) const { return {begin + by, end + by}; }
  constexpr Range widened(Index margin) const { return {begin - margin, end + margin}; }
  HST_HD constexpr Range within(Range bounds) const {
    return {clamped(begin, bounds.begin, bounds.end), clamped(end, bounds.begin, bounds.end)};
  }
  // Piece `number` of this range, when it is cut every `length` positions.
  HST_HD constexpr Range piece(Index number, Index length) const {
    return Range{begin + number * length, begin + (number + 1) * length}.within(*this);
  }
  bool operator==(const Range&) const = default;
};

// `count` positions, `step` apart.
struct Steps {
  Index first = 0, count = 0, step = 1;

  constexpr Index operator[](Index number) const { return first + number * step; }
  constexpr Index last() const { return (*this)[count - 1]; }
  constexpr Steps part(Range numbers) const { return {(*this)[numbers.begin], numbers.size(), step}; }
  bool operator==(const Steps&) const = default;
};

}  // namespace hst
