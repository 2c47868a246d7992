// The median filter. docs/median.md defines it.
#pragma once

#include <string_view>

#include "hst/any_view.hpp"

namespace hst {

inline constexpr int max_median_side = 83;

// What lies beyond the row a b c:  a a|a b c,  b a|a b c,  c b|a b c,  0 0|a b c,  or nothing.
enum class Edges { nearest, reflect, mirror, constant, shrink };
inline constexpr std::string_view edges_names = "nearest|reflect|mirror|constant|shrink";

// Which pixels become their median: all, those more than the threshold from it, or those that much above it.
enum class Replace { all, outliers, bright_outliers };

struct MedianFilter {
  int rows = 3, columns = 3;  // Of the window: odd, up to max_median_side.
  Edges edges = Edges::nearest;
  Replace replace = Replace::all;
  double threshold = 0;
};

// Filters each plane. The views have one shape and type, and share no sample.
struct MedianJob {
  AnyConstView in;
  AnyView out;
  MedianFilter filter;
};

// These throw a UsageError for what cannot be run.
void validate(const MedianFilter& filter);
void validate(const MedianJob& job);

}  // namespace hst
