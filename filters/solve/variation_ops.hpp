// The steps of total variation. Its dual is three volumes, one for the differences to the next row, column and slice.
// Both read one float past a row, and ignore it.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// Moves the dual by the gradient of the extrapolated volume, and keeps its length within `strength`.
struct RaiseVariation {
  View<float> out;
  Index part_stride;
  View<const float> volume, before;
  float step, strength;
  Index run_planes;  // Runs of this many slices have nothing to do with each other.

  HST_HD auto line(Index plane, Index row) const {
    const Index down = row + 1 < out.shape.rows ? volume.row_stride : 0;
    const Index up = plane + 1 < out.shape.planes && (plane + 1) % run_planes != 0 ? volume.plane_stride : 0;
    return
        [=, now = volume.row(plane, row), then = before.row(plane, row), dual = out.row(plane, row),
         apart = part_stride, by = step, most = strength, last = static_cast<int>(out.shape.columns) - 1](int column) {
          const auto ahead = [&](Index offset) { return 2 * now[column + offset] - then[column + offset]; };
          const float here = ahead(0), right = ahead(1);
          const float a = dual[column] + by * (ahead(down) - here),
                      b = dual[apart + column] + by * (column < last ? right - here : 0);
          const float c = dual[2 * apart + column] + by * (ahead(up) - here);
          const float length = sqrtf(a * a + b * b + c * c), shrink = length > most ? most / length : 1;
          return ThreeParts{{shrink * a, shrink * b, shrink * c}};
        };
  }
};

// `out` holds the data's pull on each voxel, and gets the next volume.
struct LowerVariation {
  View<float> out;
  View<const float> volume, dual;
  Index dual_stride;
  float step, least;

  HST_HD auto line(Index plane, Index row) const {
    // Across the far faces the dual is 0. Before the near ones there is none.
    const float has_row = row > 0 ? 1 : 0, has_plane = plane > 0 ? 1 : 0;
    const float *rows = dual.row(plane, row), *columns = rows + dual_stride, *planes = columns + dual_stride;
    const float *row_before = row > 0 ? rows - dual.row_stride : rows,
                *plane_before = plane > 0 ? planes - dual.plane_stride : planes;
    return [=, pull = out.row(plane, row), now = volume.row(plane, row), by = step, floor = least](int column) {
      const float left = columns[column - 1];
      const float inflow = has_row * row_before[column] + (column > 0 ? left : 0) + has_plane * plane_before[column];
      const float next = now[column] - by * (pull[column] + inflow - (rows[column] + columns[column] + planes[column]));
      return next < floor ? floor : next;
    };
  }
};

// White noise on a constant, the same on every device.
struct Scramble {
  View<float> out;

  HST_HD auto line(Index plane, Index row) const {
    return [first = static_cast<std::uint32_t>((plane * out.shape.rows + row) * out.shape.columns)](int column) {
      std::uint32_t bits = (first + column) * 0x9e3779b1U;
      bits = (bits ^ bits >> 15) * 0x85ebca6bU;
      bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
      return static_cast<float>(static_cast<int>(bits >> 8)) * 0x1p-23F - 0.5F;
    };
  }
};

using VariationOps = PixelOps<RaiseVariation, LowerVariation, Scramble>;

}  // namespace hst
