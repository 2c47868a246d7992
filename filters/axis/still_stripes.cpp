#include "filters/axis/still_stripes.hpp"

#include <algorithm>
#include <cmath>

#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {

bool remove_still_stripes(View<float> sinogram) {
  const Index angles = sinogram.shape.rows, columns = sinogram.shape.columns;
  const std::vector<Index> views = spread_over({0, angles}, 63);
  // From each column to the next: what most angles have, and how far the others lie from it.
  std::vector<float> steps(columns - 1), scatters(columns - 1), column(views.size());
  for (Index u = 0; u + 1 < columns; ++u) {
    std::ranges::transform(views, column.begin(), [&](Index k) { return sinogram(0, k, u + 1) - sinogram(0, k, u); });
    steps[u] = median_of(column);
    for (float& step : column) step = std::abs(step - steps[u]);
    scatters[u] = median_of(column);
  }
  const std::vector<float> slopes = running_median(steps, 3);
  std::vector<float> sizes(steps.size());
  for (std::size_t u = 0; u < steps.size(); ++u) sizes[u] = std::abs(steps[u] -= slopes[u]);
  const float least = std::max(8 * median_of(sizes), std::ranges::max(sizes) / 10);

  bool found = false;
  const auto is_sharp = [&](Index u) { return sizes[u] > std::max(least, 2 * scatters[u]); };
  for (Index begin = 0; begin + 1 < columns; ++begin) {
    if (!is_sharp(begin)) continue;
    for (Index end = begin + 1; end + 1 < columns && end - begin <= std::max<Index>(columns / 8, 4); ++end) {
      if (!is_sharp(end) || std::abs(steps[begin] + steps[end]) > sizes[begin] / 3) continue;
      for (Index k = 0; k < angles; ++k)
        for (Index u = begin + 1; u <= end; ++u) sinogram(0, k, u) -= (steps[begin] - steps[end]) / 2;
      found = true;
      begin = end;
      break;
    }
  }
  return found;
}

}  // namespace hst
