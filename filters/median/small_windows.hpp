// The median of small windows. A tile and its margin are copied as 32-bit keys, a sorting network runs on each patch
// of outputs, and the few windows that lack a sample are done again one by one.
#pragma once

#include "filters/median/network.hpp"
#include "filters/median/samples.hpp"

#if defined(__CUDA_ARCH__)
#define HST_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define HST_UNROLL
#else
#define HST_UNROLL _Pragma("GCC unroll 128")
#endif

namespace hst::medians {

inline constexpr std::uint32_t absent_key = 0xffffffffU;

template <class T>
HST_HD std::uint32_t short_key(Sample<T> sample) {
  return sample.present ? Keys<T>::of(sample.value) : absent_key;
}

// Where a tile's keys lie, and its medians in a second array. A patch of outputs runs across lines, and neighbouring
// lanes of a vector or a warp take neighbouring keys of a line.
struct KeyLayout {
  int window_rows, window_columns;
  int rows, columns;  // Of the outputs.
  bool lines_are_columns = false;

  HST_HD constexpr int padded_rows() const { return rows + window_rows - 1; }
  HST_HD constexpr int padded_columns() const { return columns + window_columns - 1; }
  // Odd, so that copying across lines meets every bank of shared memory.
  HST_HD constexpr int pitch() const { return (lines_are_columns ? padded_rows() : padded_columns()) | 1; }
  HST_HD constexpr int key_count() const { return pitch() * (lines_are_columns ? padded_columns() : padded_rows()); }
  HST_HD constexpr int median_count() const { return pitch() * (lines_are_columns ? columns : rows); }
  HST_HD constexpr int place(int row, int column) const {
    return lines_are_columns ? column * pitch() + row : row * pitch() + column;
  }
};

// A network for one window, that gives `outputs` neighbouring medians.
template <int window_rows, int window_columns, int outputs>
struct SharedNetwork {
  static constexpr bool lines_are_columns = window_columns > window_rows;
  static constexpr int patch = outputs;

  static bool fits(const MedianFilter& filter) {
    return filter.rows == window_rows && filter.columns == window_columns;
  }
  HST_HD static constexpr KeyLayout layout(const MedianFilter&, int rows, int columns) {
    return {window_rows, window_columns, rows, columns, lines_are_columns};
  }
  // `load` gives the keys at an offset from the patch's first.
  template <class Value, class Load>
  HST_INLINE static void run(const KeyLayout& layout, const Load& load, Value* medians) {
    constexpr int length = std::max(window_rows, window_columns);
    constexpr int width = window_rows * window_columns / length, count = (length + patch - 1) * width;
    Value lines[count];
    HST_UNROLL
    for (int i = 0; i < count; ++i) lines[i] = load(i / width * layout.pitch() + i % width);
    sliding_medians<length, width, patch>(lines, medians);
  }
};

// A network for any window of up to `area` pixels. As many lowest as highest keys fill the rest.
template <int area>
struct PaddedNetwork {
  static constexpr bool lines_are_columns = false;
  static constexpr int patch = 1;

  static bool fits(const MedianFilter& filter) { return filter.rows * filter.columns <= area; }
  HST_HD static constexpr KeyLayout layout(const MedianFilter& filter, int rows, int columns) {
    return {filter.rows, filter.columns, rows, columns};
  }
  template <class Value, class Load>
  HST_INLINE static void run(const KeyLayout& layout, const Load& load, Value* medians) {
    Value keys[area];
    int row = 0, column = 0;
    HST_UNROLL
    for (int i = 0; i < area; ++i) {
      const bool inside = row < layout.window_rows, ends_row = column + 1 == layout.window_columns;
      const std::uint32_t kept = inside ? ~0U : 0U, filler = inside || i % 2 == 0 ? 0U : ~0U;
      keys[i] = (load(inside ? layout.place(row, column) : 0) & kept) | filler;
      row += ends_row ? 1 : 0;
      column = ends_row ? 0 : column + 1;
    }
    sliding_medians<area, 1, 1>(keys, medians);
  }
};

// Calls `visitor` with the network for a job. False if there is none.
template <class Visitor>
bool visit_network(const MedianJob& job, const Visitor& visitor) {
  const Index bytes = sample_bytes(job.in.type);
  const bool needs_every_key = bytes == 4 && is_integer(job.in.type);
  if (bytes > 4 || (needs_every_key && job.filter.edges == Edges::shrink)) return false;
  const auto tried = [&](auto... networks) {
    return ((networks.fits(job.filter) && (visitor(networks), true)) || ...);
  };
  // The two long rows are the windows of ring removal.
  return tried(SharedNetwork<3, 3, 2>{}, SharedNetwork<5, 5, 4>{}, SharedNetwork<7, 7, 4>{}, SharedNetwork<1, 21, 8>{},
               SharedNetwork<1, 61, 16>{}, PaddedNetwork<9>{}, PaddedNetwork<31>{});
}

// The median of the window whose first key is at `keys`, without its absent keys; `if_complete` if it has none.
HST_HD inline std::uint32_t median_of_present(const std::uint32_t* keys, const KeyLayout& layout,
                                              std::uint32_t if_complete) {
  const auto for_each_key = [&](const auto& use) {
    for (int row = 0; row < layout.window_rows; ++row)
      for (int column = 0; column < layout.window_columns; ++column) use(keys[layout.place(row, column)]);
  };
  int present = 0;
  for_each_key([&](std::uint32_t key) { present += key != absent_key ? 1 : 0; });
  if (present == layout.window_rows * layout.window_columns) return if_complete;
  if (present == 0) return absent_key;  // Only floating-point windows can be empty, and this is a NaN's key.

  // Bisection whose bounds jump to the nearest keys, so that it takes about log2(present) steps.
  std::uint32_t low = 0, high = absent_key - 1;
  while (low < high) {
    const std::uint32_t middle = low + (high - low) / 2;
    std::uint32_t next_below = 0, next_above = absent_key;
    int count = 0;
    for_each_key([&](std::uint32_t key) {
      count += key <= middle ? 1 : 0;
      next_below = greater(next_below, key <= middle ? key : 0);
      next_above = lesser(next_above, key <= middle ? absent_key : key);
    });
    if (count > present / 2)
      high = next_below;
    else
      low = next_above;
  }
  return low;
}

}  // namespace hst::medians
