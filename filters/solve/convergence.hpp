// How well each iteration fits the data, summed over any slabs.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hst/index.hpp"

namespace hst {

struct Convergence {
  double data = 0;              // The sum of their squares.
  std::vector<double> misfits;  // Likewise of what the volume leaves unexplained, the start's first.
  double pixels = 0;

  // A slab that stopped early keeps its last misfit.
  void operator+=(const Convergence& more) {
    if (more.misfits.empty()) return;
    data += more.data;
    pixels += more.pixels;
    misfits.resize(std::max(misfits.size(), more.misfits.size()), misfits.empty() ? 0 : misfits.back());
    for (std::size_t i = 0; i < misfits.size(); ++i) misfits[i] += more.misfits[std::min(i, more.misfits.size() - 1)];
  }

  std::vector<double> residuals() const {
    std::vector<double> relative = misfits;
    for (double& one : relative) one = data > 0 ? std::sqrt(one / data) : 0;
    return relative;
  }
};

}  // namespace hst
