// How sharp a slice is, for sweeps and alignment.
#pragma once

#include <vector>

#include "filters/device/backend.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// Over a full turn a wrong axis blurs, so the best slice has the largest mean squared gradient. Over half a turn it
// adds arcs, so the best has the smallest mean absolute gradient.
enum class Gradient { squared, absolute };

class Sharpness {
 public:
  // Only pixels within `radius` of the axis count.
  Sharpness(Backend& backend, const Grid& grid, Index most_planes, double radius, Gradient gradient);

  static Index device_bytes(const Grid& grid, Index planes) {
    return planes * (2 * grid.rows * grid.columns * bytes_of<float> + 64);
  }

  // One for each slice in the device's memory; NaN if no pixel counts.
  std::vector<double> scores(View<const float> slices);

 private:
  Backend& backend_;
  Grid grid_;
  double radius_;
  Gradient gradient_;
  Buffer scratch_, statistics_;
};

}  // namespace hst
