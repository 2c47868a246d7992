#pragma once

#include <cstdint>

#include "hst/view.hpp"

namespace hst {

// Sorts each column of each plane, ascending; equal values keep their order. All views have one shape, and the values
// are not NaN.
struct SortJob {
  View<const float> values;
  View<float> sorted;
  View<std::int32_t> ranks;  // The row of `sorted` that each value went to.
  View<float> scratch;       // It may be overwritten.
};

}  // namespace hst
