#pragma once

#include <algorithm>
#include <span>

#include "hst/index.hpp"

namespace hst {

// The highest of evenly spaced values.
struct Peak {
  Index at = 0;
  double position = 0;  // Between samples, from the parabola through the three highest.
  double height = 0;
  bool at_end = false;  // So the true one may lie beyond.

  static Peak of(std::span<const double> values) {
    return near(values, std::max_element(values.begin(), values.end()) - values.begin());
  }

  // The one that is uphill of `start`.
  static Peak near(std::span<const double> values, Index start) {
    const Index last = std::ssize(values) - 1;
    Index at = std::clamp<Index>(start, 0, last);
    while (at > 0 && values[at - 1] > values[at]) --at;
    while (at < last && values[at + 1] > values[at]) ++at;
    Peak peak{at, static_cast<double>(at), values[at], at == 0 || at == last};
    if (peak.at_end) return peak;
    const double bend = values[at - 1] - 2 * values[at] + values[at + 1];
    if (bend < 0) peak.position += (values[at - 1] - values[at + 1]) / (2 * bend);
    return peak;
  }
};

}  // namespace hst
