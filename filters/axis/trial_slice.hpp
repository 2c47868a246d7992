// The axis from slices of one sinogram. They rest on every projection, and so settle what other measures dispute.
#pragma once

#include <vector>

#include "filters/base/thread_pool.hpp"
#include "hst/view.hpp"

namespace hst {

// `sinogram` is one plane, at even steps over half a turn.

// Takes out the columns that stand out at every angle. They are their own mirror images, and draw each measure to them.
void remove_strong_stripes(View<float> sinogram);

class TrialSlices {
 public:
  TrialSlices(View<const float> sinogram, ThreadPool& threads);

  // The mean gradient of the slice about this column. A wrong axis adds arcs to it.
  double roughness(double center) const;
  // The smoothest within a few steps of `start`.
  double smoothest_near(double start, double step) const;

 private:
  ThreadPool& threads_;
  Index columns_;
  std::vector<double> angles_deg_;
  std::vector<std::vector<float>> slopes_;  // Of each filtered projection, with half its width more on each side.
};

}  // namespace hst
