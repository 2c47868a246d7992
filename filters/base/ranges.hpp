// Positions, listed or as runs.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "hst/index.hpp"

namespace hst {

inline std::vector<Index> positions_in(Range range) {
  std::vector<Index> positions(range.size());
  std::iota(positions.begin(), positions.end(), range.begin);
  return positions;
}

// The shortest range that has both.
constexpr Range span_of(Range first, Range second) {
  return {std::min(first.begin, second.begin), std::max(first.end, second.end)};
}

// The largest value from `low` to `high` that `holds`, or else `low`.
template <class Predicate>
Index largest_where(Index low, Index high, const Predicate& holds) {
  while (low < high) {
    const Index middle = low + (high - low + 1) / 2;
    if (holds(middle))
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

}  // namespace hst
