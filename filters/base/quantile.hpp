#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// The value that this share of the others lie below, to the nearest rank; a tie goes up. There must be one.
template <class T>
T quantile_of(std::vector<T> values, double share) {
  const auto at = values.begin() + std::llround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

template <class T>
T median_of(std::vector<T> values) {
  return quantile_of(std::move(values), 0.5);
}

// Of the values up to `radius` places from each. Near the ends the window is cut short.
template <class T>
std::vector<T> running_median(const std::vector<T>& values, Index radius) {
  std::vector<T> medians(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Range near = Range{i, i + 1}.widened(radius).within({0, std::ssize(values)});
    medians[i] = median_of(std::vector<T>(values.begin() + near.begin, values.begin() + near.end));
  }
  return medians;
}

}  // namespace hst
