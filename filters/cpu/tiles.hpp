// How the CPU projectors cut a slice into tasks, and store their sums.
#pragma once

#include <cmath>

#include "filters/project/backprojector.hpp"

namespace hst::cpu {

// A tile's sums and the detector pixels that it reads stay in the second-level cache.
inline constexpr int tile_side = 32;

struct Tile {
  Range rows, columns;

  static Index count(const Grid& grid) { return ceil_div(grid.rows, tile_side) * ceil_div(grid.columns, tile_side); }
  static Tile number(const Grid& grid, Index number) {
    const Index across = ceil_div(grid.columns, tile_side);
    return {Range{0, grid.rows}.piece(number / across, tile_side),
            Range{0, grid.columns}.piece(number % across, tile_side)};
  }
};

// A position as a whole number and a small rest. Floats near the rest keep their precision on any detector.
struct SplitPosition {
  int whole;
  float rest;

  explicit SplitPosition(double position) {
    const double below = std::floor(position);
    whole = static_cast<int>(below);
    rest = static_cast<float>(position - below);
  }
};

// `sums` is [tile_side][tile_side][depth], for the planes from `planes.begin` on.
inline void store_tile(const Backprojection& job, const Tile& tile, Range planes, const float* sums, Index depth) {
  for (Index i = 0; i < tile.rows.size(); ++i)
    for (Index plane = planes.begin; plane < planes.end; ++plane) {
      const float factor = job.norm_factor * job.planes[plane].weight;
      const float* from = sums + i * tile_side * depth + (plane - planes.begin);
      float* to = job.volume.row(plane, tile.rows.begin + i) + tile.columns.begin;
      for (Index j = 0; j < tile.columns.size(); ++j) to[j] = (job.cumulate ? to[j] : 0) + factor * from[j * depth];
    }
}

}  // namespace hst::cpu
