// The axis from slices of one sinogram. They rest on every projection, and so settle what other measures dispute.
#pragma once

#include <complex>
#include <vector>

#include "filters/base/thread_pool.hpp"
#include "filters/geometry/axis.hpp"
#include "hst/view.hpp"

namespace hst {

// A wrong axis adds arcs to a slice, half of them below zero. One far off also smears the edges away.
struct SliceFlaws {
  double roughness = 0, negative = 0;  // Sums of the gradient, and of the values below zero.

  // By how much, as a share, these are the smaller. Below 0 if they are the larger.
  double gain_over(const SliceFlaws& other) const {
    const double by_sign = (other.negative - negative) / (other.negative + negative + 1e-3 * roughness);
    return std::abs(by_sign) > 0.2 ? by_sign : (other.roughness - roughness) / (other.roughness + roughness);
  }
};

class TrialSlices {
 public:
  // `sinogram` is one plane, at even steps over half a turn.
  TrialSlices(View<const float> sinogram, ThreadPool& threads);

  SliceFlaws flaws(double center) const;
  // The smoothest within a few steps of `start`.
  double smoothest_near(double start, double step) const;

 private:
  ThreadPool& threads_;
  Index columns_;
  std::vector<Direction> directions_;
  // Each filtered projection with its slope as the imaginary part, and with half its width more on each side.
  std::vector<std::vector<std::complex<float>>> filtered_;
};

}  // namespace hst
