// A small piece of a scan's volume on the host, for comparing it with another scan's.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "hst/view.hpp"

namespace hst {

// In raw pixels: the height as a row of the detector, then a slice's row and column, counted from the axis.
using Place = std::array<double, 3>;

struct Block {
  Shape shape;
  Place first{}, step{};  // Of the voxels.
  std::vector<float> values;
  std::vector<double> radii;  // For each slice, how far from the axis its values hold.

  View<float> view() { return dense_view(values.data(), shape); }
  View<const float> view() const { return dense_view(values.data(), shape); }
  Index size(int direction) const { return std::array{shape.planes, shape.rows, shape.columns}[direction]; }
  double at(int direction, Index voxel) const { return first[direction] + step[direction] * voxel; }
  double radius_at(Index row, Index column) const {
    return std::sqrt(at(1, row) * at(1, row) + at(2, column) * at(2, column));
  }
};

// Each slice by a Gaussian of this many voxels.
Block smoothed(Block block, double sigma);

// The block's values at the voxels of `grid`, once it has been moved by `offset`. Both have the same steps.
Block moved_onto(const Block& grid, Block block, const Place& offset);

}  // namespace hst
