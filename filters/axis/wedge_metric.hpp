// The axis from one sinogram, after Vo et al., Opt. Express 22, 19078 (2014). Half a turn, followed by its mirror image
// about the true axis, is a consistent full turn, whose spectrum is nearly empty outside a double wedge.
#pragma once

#include "filters/base/thread_pool.hpp"
#include "hst/view.hpp"

namespace hst {

struct WedgeMinimum {
  double center = 0;
  double depth_ratio = 1;  // The lowest value over the median: about 0.3 when right, and near 1 for noise.
  bool at_end = true;

  bool is_clear() const { return !at_end && depth_ratio <= 0.8; }
};

// Searches a quarter of the width to each side of the middle; nearer the edges there are deep false minima.
// `sinogram` is one plane, at even steps over half a turn.
WedgeMinimum minimise_wedge_metric(View<const float> sinogram, ThreadPool& threads);

}  // namespace hst
