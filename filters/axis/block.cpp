#include "filters/axis/block.hpp"

#include "filters/axis/smoothing.hpp"

namespace hst {
namespace {

// Voxel i of the `count` along this direction is the sum of `taps[k]` times the block's `i + first + k`. Edges
// continue.
Block filtered_along(int direction, const Block& block, Index count, Index first, const std::vector<float>& taps) {
  Block out{block.shape, block.first, block.step, {}, block.radii};
  (direction == 0 ? out.shape.planes : direction == 1 ? out.shape.rows : out.shape.columns) = count;
  out.values.resize(out.shape.size());
  const Index size = block.size(direction);
  const Index inner = direction == 0   ? block.shape.rows * block.shape.columns
                      : direction == 1 ? block.shape.columns
                                       : 1;
  for (Index outer = 0; outer < block.shape.size() / size / inner; ++outer)
    for (Index i = 0; i < count; ++i)
      for (Index k = 0; k < std::ssize(taps); ++k) {
        const float* from = &block.values[(outer * size + clamped<Index>(i + first + k, 0, size - 1)) * inner];
        float* to = &out.values[(outer * count + i) * inner];
        const float tap = taps[k];
        for (Index j = 0; j < inner; ++j) to[j] += tap * from[j];
      }
  return out;
}

// Catmull and Rom's.
std::vector<float> cubic_taps(float t) {
  const float bend = 0.5F * t * (1 - t);
  return {-bend * (1 - t), 1 - t + bend * (2 - 3 * t), t + bend * (3 * t - 1), -bend * t};
}

}  // namespace

Block smoothed(Block block, double sigma) {
  const Smoother gaussian(sigma);
  std::vector<float> taps;
  for (Index i = -gaussian.radius(); i <= gaussian.radius(); ++i) taps.push_back(gaussian.tap(i));
  for (const int direction : {1, 2})
    block = filtered_along(direction, block, block.size(direction), -gaussian.radius(), taps);
  return block;
}

Block moved_onto(const Block& grid, Block block, const Place& offset) {
  std::vector<double> radii(grid.shape.planes);
  for (int direction = 0; direction < 3; ++direction) {
    const double start = (grid.first[direction] - offset[direction] - block.first[direction]) / block.step[direction];
    const auto whole = static_cast<Index>(std::floor(start));
    if (direction == 0)
      for (Index slice = 0; slice < grid.shape.planes; ++slice) {
        // The outermost slices lack the neighbours that interpolation needs.
        const Index nearest = slice + std::llround(start);
        if (nearest > 0 && nearest < block.shape.planes - 1) radii[slice] = block.radii[nearest];
      }
    block = filtered_along(direction, block, grid.size(direction), whole - 1,
                           cubic_taps(static_cast<float>(start - whole)));
  }
  return {grid.shape, grid.first, grid.step, std::move(block.values), std::move(radii)};
}

}  // namespace hst
