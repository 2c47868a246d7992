// How sharp a slice is, for sweeps and alignment.
#pragma once

#include <vector>

#include "filters/device/arena.hpp"
#include "filters/geometry/axis.hpp"
#include "hst/statistics.hpp"

namespace hst {

// Over a full turn a wrong axis blurs, so the best slice has the largest mean squared gradient. Over half a turn it
// adds arcs, so the best has the smallest mean absolute gradient.
enum class Gradient { squared, absolute };

class Sharpness {
 public:
  // Only pixels within `radius` of the axis count.
  Sharpness(Arena& arena, const Grid& grid, Index most_planes, double radius, Gradient gradient);

  // One for each slice in the device's memory; NaN if no pixel counts.
  std::vector<double> scores(View<const float> slices) const;

 private:
  Backend* backend_;
  Grid grid_;
  double radius_;
  Gradient gradient_;
  Allocation<float> scratch_;
  Allocation<Statistics> statistics_;
};

}  // namespace hst
