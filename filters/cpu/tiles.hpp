// How the CPU projectors cut a slice into tasks, and store their sums.
#pragma once

#include <algorithm>
#include <cmath>

#include "filters/cpu/queue.hpp"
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

// Lays the rows of one plane side by side, as [column][group]. It takes one cache line from each at a time: rows a
// power of two apart would evict each other.
inline void interleave_rows(View<const float> rows, float* to, Index group) {
  const Range columns{0, rows.shape.columns};
  for (Index block = 0; block < ceil_div(columns.size(), 16); ++block)
    for (Index row = 0; row < rows.shape.rows; ++row) {
      const Range some = columns.piece(block, 16);
      for (Index u = some.begin; u < some.end; ++u) to[u * group + row] = rows(0, row, u);
    }
}

// Copies projections into `room` as [angle][column][row], with `margin` zeros all round.
inline View<const float> turn_on_side(Queue& queue, View<const float> projections, const Buffer& room, Index margin) {
  const Shape shape = projections.shape;
  const auto to = room.view<float>({shape.planes, shape.columns + 2 * margin, shape.rows + 2 * margin});
  constexpr Index block = 16;
  queue.threads.for_each(shape.planes, [&](Index k, int) {
    std::fill_n(to.row(k, 0), to.plane_stride, 0.0F);
    for (Index first = 0; first < shape.columns; first += block)
      for (Index v = 0; v < shape.rows; ++v)
        for (Index u = first; u < std::min(first + block, shape.columns); ++u)
          to(k, margin + u, margin + v) = projections(k, v, u);
  });
  return to;
}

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
