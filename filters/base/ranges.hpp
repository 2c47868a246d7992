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

// Up to `count` positions, each in the middle of an equal share of the range.
inline std::vector<Index> spread_over(Range range, Index count) {
  std::vector<Index> positions(std::min(count, range.size()));
  for (Index i = 0; i < std::ssize(positions); ++i)
    positions[i] = range.begin + (2 * i + 1) * range.size() / (2 * std::ssize(positions));
  return positions;
}

// Calls `visit(run)` for each longest run of positions that `holds`.
template <class Predicate, class Visit>
void for_each_run(Range range, const Predicate& holds, const Visit& visit) {
  for (Index at = range.begin; at < range.end; ++at) {
    const Index begin = at;
    while (at < range.end && holds(at)) ++at;
    if (at > begin) visit(Range{begin, at});
  }
}

// From the first position that `holds` to the last. If none does, it is empty.
template <class Predicate>
Range trimmed(Range range, const Predicate& holds) {
  while (!range.empty() && !holds(range.begin)) ++range.begin;
  while (!range.empty() && !holds(range.end - 1)) --range.end;
  return range;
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
