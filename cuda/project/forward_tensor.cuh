// What the tensor kernels of the forward projector share. A block keeps some rays of many slices in registers, and
// walks down the lines of the slice:
//   rays[ray][slices] += weights[ray][pixels of this line] * line[pixels][slices]
// Nothing is added atomically, so results repeat bit for bit.
#pragma once

#include "cuda/project/tensor.cuh"
#include "filters/project/forward.hpp"

namespace hst::gpu {

// One group of slices as [sheet][by rows or by columns][line][pixel][slice], with staging::line_gap zeros around each
// line. In each pixel, the eight-slice pieces are swizzled: piece p is stored at p ^ (pixel % 8).
struct ForwardJob {
  const __half* lines;
  // With the bins reversed where that makes `per_bin` positive, and then with ~view. Blocks hold one family each.
  const LineWalk* walks;
  int views;  // A multiple of staging::views_a_block.
  int side;
  const float* scales;  // What each slice was multiplied by.
  View<float> out;

  static constexpr int filler = INT32_MAX;  // The view of a walk that only fills a block.

  __device__ const __half* line_of(int sheet, bool by_columns, int line) const {
    const Index image = 2 * sheet + (by_columns ? 1 : 0);
    return lines + (image * staging::lined_pixels(side) + staging::line_gap(side) + line * staging::line_pitch(side)) *
                       tensor_sheet;
  }

  // The lines in which any of these bins of a view meets the slice.
  __device__ int2 lines_met(const LineWalk& walk, int first_bin, int bins) const {
    const double steps = 1 / (fabs(walk.per_line) > 1e-9 ? walk.per_line : 1e-9);
    const double one = (-1.5 - walk.at(first_bin + bins - 1, 0)) * steps,
                 other = (side + 0.5 - walk.at(first_bin, 0)) * steps;
    const int2 met{static_cast<int>(clamped<double>(ceil(fmin(one, other)), 0, side)),
                   static_cast<int>(clamped<double>(floor(fmax(one, other)) + 1, 0, side))};
    return met.x < met.y ? met : int2{side, 0};
  }

  // A ray's place in the first slice's row, or null if it has none.
  __device__ float* ray_of(int view, int bin) const {
    if (view == filler || bin >= out.shape.columns) return nullptr;
    return view >= 0 ? out.row(view, 0) + bin : out.row(~view, 0) + (out.shape.columns - 1 - bin);
  }
  __device__ void store(float* ray, int slice, float sum) const {
    if (ray != nullptr && slice < out.shape.rows) ray[slice * out.row_stride] = __fdividef(sum, __ldg(scales + slice));
  }
};

// For compute capability 8.0 and up, and any angles.
void launch_forward_mma(Stream& stream, const ForwardJob& job);

// For compute capability 9.0, and views that are close enough to share pixels.
struct ForwardTiling {
  int views_a_tile = 0;  // 0 if no tiling suits the views.
  int window = 0;        // The most pixels of a line that a block reads.

  static ForwardTiling best_for(std::span<const LineWalk> walks, Index bins, Index side);
};
void launch_forward_wgmma(Stream& stream, const ForwardJob& job, const ForwardTiling& tiling);

}  // namespace hst::gpu
