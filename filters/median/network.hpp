// Sorting networks that find the medians of neighbouring windows together. What the windows have in common is sorted
// once; then the group is halved again and again, and each half merges in what it alone has in common. All of it
// unrolls into minima and maxima of registers, and the compiler drops those that no median depends on.
#pragma once

#include <algorithm>
#include <utility>

#include "hst/index.hpp"

#ifdef __CUDACC__
#define HST_INLINE __host__ __device__ __forceinline__
#else
// Every index here is a constant, and a sanitizer would take minutes to guard all the temporaries.
#define HST_INLINE [[gnu::always_inline]] __attribute__((no_sanitize("address", "undefined", "thread"))) inline
#endif

namespace hst::medians {

// `Value` is a number, or a vector of them.
template <class Value, int count>
struct Sorted {
  Value at[std::max(count, 1)];
};

template <class Value>
HST_INLINE Value lesser(Value first, Value second) {
  return first < second ? first : second;
}
template <class Value>
HST_INLINE Value greater(Value first, Value second) {
  return first > second ? first : second;
}
#ifdef __CUDACC__
HST_INLINE float lesser(float first, float second) { return fminf(first, second); }
HST_INLINE float greater(float first, float second) { return fmaxf(first, second); }
#endif

template <int count>
using Upto = std::make_integer_sequence<int, count>;

template <int first, int step, class Value, int count, int... i>
HST_INLINE Sorted<Value, sizeof...(i)> pick(const Sorted<Value, count>& from, std::integer_sequence<int, i...>) {
  return {{from.at[first + step * i]...}};
}

template <int i, class Value, int evens, int odds>
HST_INLINE Value interleaved(const Sorted<Value, evens>& even, const Sorted<Value, odds>& odd) {
  constexpr int pair = (i - 1) / 2;
  if constexpr (i == 0)
    return even.at[0];
  else if constexpr (pair == odds)
    return even.at[pair + 1];
  else if constexpr (pair + 1 == evens)
    return odd.at[pair];
  else if constexpr (i % 2 == 1)
    return lesser(odd.at[pair], even.at[pair + 1]);
  else
    return greater(odd.at[pair], even.at[pair + 1]);
}

template <class Value, int evens, int odds, int... i>
HST_INLINE Sorted<Value, evens + odds> interleave(const Sorted<Value, evens>& even, const Sorted<Value, odds>& odd,
                                                  std::integer_sequence<int, i...>) {
  return {{interleaved<i>(even, odd)...}};
}

// Batcher's odd-even merge, for any two lengths.
template <class Value, int m, int n>
HST_INLINE Sorted<Value, m + n> merge(const Sorted<Value, m>& a, const Sorted<Value, n>& b) {
  if constexpr (m == 0)
    return b;
  else if constexpr (n == 0)
    return a;
  else if constexpr (m + n == 2)
    return {{lesser(a.at[0], b.at[0]), greater(a.at[0], b.at[0])}};
  else
    return interleave(merge(pick<0, 2>(a, Upto<(m + 1) / 2>{}), pick<0, 2>(b, Upto<(n + 1) / 2>{})),
                      merge(pick<1, 2>(a, Upto<m / 2>{}), pick<1, 2>(b, Upto<n / 2>{})), Upto<m + n>{});
}

// Sorts `count` values. It cuts between lines of `width` values first, so that all windows sort a line alike.
template <int count, int width, class Value>
HST_INLINE Sorted<Value, count> sort(const Value* values) {
  if constexpr (count == 1) {
    return {{values[0]}};
  } else {
    constexpr int half = count > width ? count / width / 2 * width : count / 2;
    return merge(sort<half, width>(values), sort<count - half, width>(values + half));
  }
}

// `common` holds what is left of the lines that all of `windows` windows cover, and `rank` is the median's in it
// once it has the other lines too.
template <int length, int width, int windows, int rank, class Value, int count>
HST_INLINE void narrow_down(const Sorted<Value, count>& common, const Value* lines, Value* medians) {
  constexpr int unseen = (windows - 1) * width, half = windows / 2;
  constexpr int low = rank > unseen ? rank - unseen : 0, high = rank < count ? rank : count - 1;
  if constexpr (windows == 1) {
    medians[0] = common.at[rank];
  } else {
    const auto candidates = pick<low, 1>(common, Upto<high - low + 1>{});
    narrow_down<length, width, half, rank - low>(
        merge(candidates, sort<half * width, width>(lines + (half - 1) * width)), lines, medians);
    narrow_down<length, width, half, rank - low>(merge(candidates, sort<half * width, width>(lines + length * width)),
                                                 lines + half * width, medians + half);
  }
}

// `lines` holds length + windows - 1 lines of `width` values. Window i covers `length` lines from line i on.
template <int length, int width, int windows, class Value>
HST_INLINE void sliding_medians(const Value* lines, Value* medians) {
  static_assert(windows <= length && (windows & (windows - 1)) == 0);
  narrow_down<length, width, windows, length * width / 2>(
      sort<(length - windows + 1) * width, width>(lines + (windows - 1) * width), lines, medians);
}

}  // namespace hst::medians
