// What the tensor kernels share. Without tilt, all slices have the same interpolation weights, so
//   patch[pixels][slices] += weights[pixels][bins] * sinogram[bins][slices]
// is a matrix product, in which a small patch of pixels needs only a few bins.
#pragma once

#include <cuda_fp16.h>

#include "cuda/project/output.cuh"
#include "cuda/runtime/stream.hpp"

namespace hst::gpu {

inline constexpr int tensor_sheet = 64;

// The weights of two neighbouring bins or pixels, for a place `distance` past the first.
__device__ inline unsigned hat_pair(float distance, float slope) {
  const __half2 pair =
      __floats2half2_rn(__saturatef(1 - slope * fabsf(distance)), __saturatef(1 - slope * fabsf(distance - 1)));
  return reinterpret_cast<const unsigned&>(pair);
}

// Turns one pixel or bin of a sheet's first `present` slices into scaled halves, and gives them to `put` in pieces of
// eight. The sheet has `slices`. All threads of a block call it together.
template <int sheet, class Put>
__device__ void convert_pixel(const float* from, Index stride, int present, const float* scales, int slices,
                              float factor, const Put& put) {
  __shared__ float factors[sheet];
  if (threadIdx.x < sheet)
    factors[threadIdx.x] = static_cast<int>(threadIdx.x) < slices ? factor * scales[threadIdx.x] : 0;
  __syncthreads();
  float values[sheet];
#pragma unroll
  for (int slice = 0; slice < sheet; ++slice, from += stride) values[slice] = slice < present ? __ldcs(from) : 0;
#pragma unroll
  for (int piece = 0; piece < sheet / 8; ++piece) {
    alignas(16) __half2 halves[4];
#pragma unroll
    for (int k = 0, s = 8 * piece; k < 4; ++k, s += 2)
      halves[k] = __floats2half2_rn(values[s] * factors[s], values[s + 1] * factors[s + 1]);
    put(piece, reinterpret_cast<const uint4&>(halves));
  }
}

// One group of slices as [sheet][angle][bin][slice], with staging::tensor_margin zero bins on each side.
struct TensorJob {
  const __half* sinograms;
  const Direction* directions;
  int angles, bins;
  double center;        // As a bin.
  const float* scales;  // What each slice was multiplied by.
  Output out;
  bool joseph;

  // Of the hat that gives the weights.
  __device__ float slope(float right, float down) const { return joseph ? joseph_slope(right, down) : 1; }

  // The quick division is exact for a power of two. The careful one is a call, which would spill the sums.
  __device__ float factor(int slice) const { return __fdividef(out.factor(slice), __ldg(scales + slice)); }
};

// Blocks go down bands of this many tiles, so that those in flight form a square and share their bins in L2.
inline constexpr int tiles_a_band = 16;

template <int tile_columns, int tile_rows>
struct Tiling {
  static dim3 blocks(const Grid& grid) {
    return dim3(tiles_a_band, ceil_div(grid.columns, tile_columns), ceil_div(grid.rows, tile_rows * tiles_a_band));
  }
  __device__ static int first_column() { return blockIdx.y * tile_columns; }
  __device__ static int first_row() { return (blockIdx.z * tiles_a_band + blockIdx.x) * tile_rows; }
};

// The bins that a tile reads at one angle.
struct BinWindow {
  float right, down;  // Change of position from one pixel to the next.
  float corner;       // Position of the tile's first pixel, counted from the window's first bin.
  Index first_bin;    // In the whole sinogram, counting through all angles.

  // A window off the detector, or past the last angle, lands in the zero margin.
  template <int tile_columns, int tile_rows, int bins>
  __device__ static BinWindow of(const TensorJob& job, int angle) {
    static_assert(bins <= staging::tensor_margin);
    using Tiles = Tiling<tile_columns, tile_rows>;
    const bool exists = angle < job.angles;
    const Direction d = job.directions[exists ? angle : 0];
    const double corner =
        job.center + d.across(job.out.grid.x(Tiles::first_column()), job.out.grid.y(Tiles::first_row()));
    const float right = d.cos, down = -d.sin;
    // The allowance keeps a pixel's rounded position from falling before the window.
    const double first =
        floor(corner + ((tile_columns - 1) * fminf(right, 0) + (tile_rows - 1) * fminf(down, 0) - 0.01F));
    const Index bin = Index{angle} * job.bins + clamped(static_cast<int>(first), 0, job.bins - bins);
    return {right, down, static_cast<float>(corner - first), exists ? bin : 0};
  }
};

// For compute capability 8.0 and up, with one sheet of 16 or 64 slices.
void launch_tensor_mma(Stream& stream, const TensorJob& job, int sheet);

// For compute capability 9.0, with one or two sheets of 64 slices. In each bin, the eight-slice pieces are swizzled:
// piece p is stored at p ^ (bin % 8). `bins` is a multiple of 8.
void launch_tensor_wgmma(Stream& stream, const TensorJob& job);

// Likewise, but not swizzled, and without Joseph's weights. Angles 2k and 2k + 1 must be this close, in degrees, so
// that their places in a tile differ by half a bin at most.
inline constexpr double widest_sparse_pair = 2;
void launch_tensor_sparse_wgmma(Stream& stream, const TensorJob& job);

}  // namespace hst::gpu
