// Minimum, maximum and mean in one pass.
#pragma once

#include <cmath>

#include "hst/view.hpp"

namespace hst {

class Backend;

// NaN and infinities are counted and skipped. With no finite value, min is +infinity and max -infinity.
struct Statistics {
  float min = INFINITY, max = -INFINITY;
  double sum = 0;
  Index finite = 0, non_finite = 0;

  double mean() const { return sum / static_cast<double>(finite); }

  HST_HD void merge(const Statistics& other) {
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
    sum += other.sum;
    finite += other.finite;
    non_finite += other.non_finite;
  }
};

// Of all planes together. The values are in the device's memory; it waits for the result.
Statistics statistics_of(Backend& backend, View<const float> values);

}  // namespace hst
