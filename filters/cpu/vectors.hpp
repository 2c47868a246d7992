// The compiler's vector types, for loops that it cannot vectorise by itself.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "hst/view.hpp"

namespace hst::cpu {

// GCC drops the attribute from a `using` that depends on a template parameter.
template <class T, int lanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * lanes)));
};

// A walk down a strip of columns changes page at every row, where the processor does not fetch ahead by itself.
template <class T>
void fetch_ahead(const View<T>& strip, Index row) {
  constexpr Index rows_ahead = 16;
  const T* ahead = strip.row(0, std::min(row + rows_ahead, strip.shape.rows - 1));
  for (Index column = 0; column < strip.shape.columns; column += 64 / bytes_of<T>)
    __builtin_prefetch(ahead + column, 0, 2);
  __builtin_prefetch(ahead + strip.shape.columns - 1, 0, 2);
}

template <int lanes>
struct Vectors {
  using Floats = typename VectorOf<float, lanes>::Type;
  using Ints = typename VectorOf<std::int32_t, lanes>::Type;

  static Floats load(const float* from) {
    Floats values;
    std::memcpy(&values, from, sizeof values);
    return values;
  }
  static void store(float* to, Floats values) { std::memcpy(to, &values, sizeof values); }

  // Of the first `count` lanes only; the others are loaded as 0.
  static Floats load_first(const float* from, std::int64_t count) {
    if (count == lanes) [[likely]]
      return load(from);
    float values[lanes]{};
    std::memcpy(values, from, count * sizeof(float));
    return load(values);
  }
  static void store_first(float* to, Floats values, std::int64_t count) {
    if (count == lanes) [[likely]]
      return store(to, values);
    float all[lanes];
    store(all, values);
    std::memcpy(to, all, count * sizeof(float));
  }

  struct Pair {
    Floats first, second;
  };
  // a0 b0 a1 b1 and so on, over two vectors.
  static Pair zip(Floats a, Floats b) { return zip(a, b, std::make_integer_sequence<int, lanes>{}); }
  static Pair unzip(Floats low, Floats high) { return unzip(low, high, std::make_integer_sequence<int, lanes>{}); }
  static void transpose(Floats (&rows)[lanes]) {
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
      Pair zipped[lanes / 2];
#pragma GCC unroll 8
      for (int i = 0; i < lanes / 2; ++i) zipped[i] = zip(rows[i], rows[i + lanes / 2]);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) rows[i] = i % 2 == 0 ? zipped[i / 2].first : zipped[i / 2].second;
    }
  }

  // 0, 1, 2 and so on.
  static Floats counting() {
    Floats values{};
    for (int lane = 0; lane < lanes; ++lane) values[lane] = static_cast<float>(lane);
    return values;
  }

  // Linear interpolation of a short table at positions from 0 to below `lanes`. `upper` is `lower` moved on by one
  // entry. Two permutations in registers cost far less than two gathers from memory.
  static Floats interpolate(Floats lower, Floats upper, Floats positions) {
    const Ints whole = __builtin_convertvector(positions, Ints);
    const Floats fraction = positions - __builtin_convertvector(whole, Floats);
    const Floats below = permute(lower, whole), above = permute(upper, whole);
    return below + fraction * (above - below);
  }

  // The same for one table over both vectors, at positions from 0 to below its last entry.
  static Floats interpolate(const Pair& table, Floats positions) {
    const Ints whole = __builtin_convertvector(positions, Ints);
    const Floats fraction = positions - __builtin_convertvector(whole, Floats);
    const Floats below = permute(table, whole), above = permute(table, whole + 1);
    return below + fraction * (above - below);
  }

  // For each lane, the four floats from its offset on. One load brings them, where a gather would take four.
  static std::array<Floats, 4> load_fours(const float* first, const std::int32_t* offsets) {
    const auto all = std::make_integer_sequence<int, lanes>{};
    const Pair even = zip_within_fours(fours_at(first, offsets), fours_at(first, offsets + 2), all);
    const Pair odd = zip_within_fours(fours_at(first, offsets + 1), fours_at(first, offsets + 3), all);
    const Pair low = zip_within_fours(even.first, odd.first, all),
               high = zip_within_fours(even.second, odd.second, all);
    return {low.first, low.second, high.first, high.second};
  }

  // Those from every fourth offset, one after another.
  static Floats fours_at(const float* first, const std::int32_t* offsets) {
    if constexpr (lanes == 4) {
      return load(first + offsets[0]);
    } else {
      using Narrow = Vectors<lanes / 2>;
      return join(Narrow::fours_at(first, offsets), Narrow::fours_at(first, offsets + lanes / 2),
                  std::make_integer_sequence<int, lanes>{});
    }
  }

  // Each lane gets the entry at its place.
  static Floats permute(const Pair& table, Ints places) {
#ifdef __clang__
    return (places & lanes) == 0 ? permute(table.first, places) : permute(table.second, places);
#else
    return __builtin_shuffle(table.first, table.second, places);
#endif
  }

  template <class Table>
  static Table permute(Table table, Ints places) {
#ifdef __clang__
    Table values{};
    for (int lane = 0; lane < lanes; ++lane) values[lane] = table[places[lane] & (lanes - 1)];
    return values;
#else
    return __builtin_shuffle(table, places);
#endif
  }

 private:
  template <class Narrow, int... i>
  static Floats join(Narrow low, Narrow high, std::integer_sequence<int, i...> /*lanes*/) {
    return __builtin_shufflevector(low, high, i...);
  }
  template <int... i>
  static Pair zip_within_fours(Floats a, Floats b, std::integer_sequence<int, i...> /*lanes*/) {
    return {pick<(i / 4 * 4 + i % 4 / 2 + i % 2 * lanes)...>(a, b),
            pick<(i / 4 * 4 + 2 + i % 4 / 2 + i % 2 * lanes)...>(a, b)};
  }
  template <int... i>
  static Pair zip(Floats a, Floats b, std::integer_sequence<int, i...> /*lanes*/) {
    return {pick<(i / 2 + i % 2 * lanes)...>(a, b), pick<((lanes + i) / 2 + i % 2 * lanes)...>(a, b)};
  }
  template <int... i>
  static Pair unzip(Floats low, Floats high, std::integer_sequence<int, i...> /*lanes*/) {
    return {pick<(2 * i)...>(low, high), pick<(2 * i + 1)...>(low, high)};
  }

  // The places count through both vectors.
  template <int... places>
  static Floats pick(Floats first, Floats second) {
#ifdef __clang__
    return __builtin_shufflevector(first, second, places...);
#else
    return __builtin_shuffle(first, second, Ints{places...});
#endif
  }
};

}  // namespace hst::cpu
