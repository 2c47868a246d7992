#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// A Gaussian for lines on the host. Edge values continue outwards.
class Smoother {
 public:
  explicit Smoother(double sigma) : radius_(static_cast<Index>(std::ceil(3 * sigma))), taps_(2 * radius_ + 1) {
    double sum = 0;
    for (Index i = -radius_; i <= radius_; ++i)
      sum += taps_[i + radius_] = static_cast<float>(std::exp(-0.5 * i * i / (sigma * sigma)));
    for (float& tap : taps_) tap /= static_cast<float>(sum);
  }

  Index radius() const { return radius_; }
  float tap(Index offset) const { return taps_[offset + radius_]; }

  std::vector<float> operator()(std::span<const float> line) const {
    std::vector<float> padded(radius_, line.front()), smooth(line.size());
    padded.insert(padded.end(), line.begin(), line.end());
    padded.insert(padded.end(), radius_, line.back());
    for (std::size_t i = 0; i < taps_.size(); ++i)
      for (std::size_t u = 0; u < smooth.size(); ++u) smooth[u] += taps_[i] * padded[u + i];
    return smooth;
  }

 private:
  Index radius_;
  std::vector<float> taps_;
};

}  // namespace hst
