// The texture projector's kernels. One launch samples a burst of projections, sums them in registers and touches each
// voxel once.
#pragma once

#include "cuda/project/output.cuh"
#include "cuda/project/texels.cuh"

namespace hst::gpu::bursts {

inline constexpr int tile_side = 16, threads = tile_side * tile_side;

struct Burst {
  View<const float> projections;  // The first member of each layer, cut to the texture's size.
  Index member_stride;            // From one member to the next, in floats.
  const Direction* directions;
  const PosedView* views;
  double first_column, first_row;  // Of the texture on the detector.
  const float* scale;              // Only for halves.
  TurnSharing sharing;
};

// The grid covers the whole texture, which may be larger than these projections.
template <int members>
__global__ void fill_layers(Burst burst, cudaSurfaceObject_t surface, int columns, int rows) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= columns || row >= rows) return;
  const int layer = blockIdx.z;
  float values[members] = {};
  if (column < burst.projections.shape.columns && row < burst.projections.shape.rows)
    for (int m = 0; m < members; ++m) values[m] = (&burst.projections(layer, row, column))[m * burst.member_stride];

  write_texel(values, burst.scale, surface, column, row, layer);
}

template <int members, int depth, int voxels>
__device__ void store_turned(const float (&sums)[depth][voxels], const Burst& burst, const Output& out, int first_plane,
                             int row, int column) {
  const float unscale = members == 4 ? 1 / *burst.scale : 1;
  const int side = out.grid.columns;
  // With an odd side, the middle row belongs to this quadrant, the middle column to the next, and their crossing to
  // all.
  const bool is_middle = 2 * row + 1 == side && column == row;
  const int owned = voxels == 1 || is_middle ? 1 : 2 * row < side && 2 * column + 1 < side ? voxels : 0;
  int i = row, j = column;
#pragma unroll
  for (int voxel = 0; voxel < voxels; ++voxel) {
    if (voxel >= owned) break;
#pragma unroll
    for (int z = 0; z < depth; ++z) out.store(first_plane + z, i, j, sums[z][voxel] * unscale);
    const int turned = side - 1 - j;
    j = i;
    i = turned;
  }
}

// With a symmetry, a thread owns the four voxels that quarter turns move into one another, and the launch covers one
// quadrant. Member m of a texel fetched for one of them belongs to the voxel m * quarters turns further on.
template <int members, int quarters, int depth>
__global__ __launch_bounds__(threads) void burst_kernel(cudaTextureObject_t texture,
                                                        const __grid_constant__ Burst burst,
                                                        const __grid_constant__ Output out) {
  constexpr int voxels = members == 1 ? 1 : 4;
  // Depth varies fastest from block to block, so that the blocks in flight read the same few detector columns.
  const int t = threadIdx.x, first_plane = blockIdx.x * depth;
  const int column = blockIdx.y * tile_side + place_in_quads(t).x, row = blockIdx.z * tile_side + place_in_quads(t).y;
  const float x = out.grid.x(column), y = out.grid.y(row);

  Affine<float> u[depth], v[depth];
#pragma unroll
  for (int z = 0; z < depth; ++z) {
    const PlaneMap& map = out.planes[clamped<Index>(first_plane + z, 0, out.volume.shape.planes - 1)];
    u[z] = {float(map.u.offset - burst.first_column + 0.5), float(map.u.across), float(map.u.along)};
    v[z] = {float(map.v.offset - burst.first_row + 0.5), float(map.v.across), float(map.v.along)};
  }

  __shared__ float2 directions[threads];
  float sums[depth][voxels] = {};
  const int layers = burst.projections.shape.planes;
  for (int first = 0; first < layers; first += threads) {
    __syncthreads();
    if (first + t < layers)
      directions[t] = make_float2(burst.directions[first + t].cos, burst.directions[first + t].sin);
    __syncthreads();
    const int count = min(layers - first, threads);
#pragma unroll(members == 1 ? 2 : 1)
    for (int k = 0; k < count; ++k) {
      const float2 d = directions[k];
      float across = x * d.x + y * d.y, along = y * d.x - x * d.y;
#pragma unroll
      for (int voxel = 0; voxel < voxels; ++voxel) {
#pragma unroll
        for (int z = 0; z < depth; ++z) {
          const auto texel = tex2DLayered<Texel<members>>(texture, u[z](across, along), v[z](across, along), first + k);
#pragma unroll
          for (int m = 0; m < members; ++m)
            sums[z][(voxel + m * quarters) % voxels] += reinterpret_cast<const float*>(&texel)[m];
        }
        const float turned = -along;  // A quarter turn anticlockwise.
        along = across;
        across = turned;
      }
    }
  }

  store_turned<members>(sums, burst, out, first_plane, row, column);
}

// One instruction, where a division takes several.
__device__ inline float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

// Of the turns of a helix. They cost ten times a fetch, so where they are smooth, only a tile's corners get them.
enum class Shares { none, by_voxel, by_corner };

// The same for poses. Quarter turns only swap and negate what a voxel's x and y add to a row of the matrix.
template <int members, int quarters, int depth, Shares shares>
__global__ __launch_bounds__(threads) void posed_kernel(cudaTextureObject_t texture,
                                                        const __grid_constant__ Burst burst,
                                                        const __grid_constant__ Output out) {
  constexpr int voxels = members == 1 ? 1 : 4;
  const int t = threadIdx.x, first_plane = blockIdx.x * depth;
  const int2 own = place_in_quads(t), corner = make_int2(blockIdx.y * tile_side, blockIdx.z * tile_side);
  const int column = corner.x + own.x, row = corner.y + own.y;
  const float x = out.grid.x(column), y = out.grid.y(row), right = own.x / (tile_side - 1.0F),
              down = own.y / (tile_side - 1.0F);
  const double first_z = out.planes[first_plane].z;
  float above[depth];
#pragma unroll
  for (int z = 0; z < depth; ++z)
    above[z] = z == 0 ? 0 : out.planes[clamped<Index>(first_plane + z, 0, out.volume.shape.planes - 1)].z - first_z;
  const float to_column = burst.first_column - 0.5, to_row = burst.first_row - 0.5;

  __shared__ LocalPose poses[threads];
  __shared__ float turns[threads];
  // As a + b right + c down + d right down, unless a is negative.
  __shared__ float4 corners[shares == Shares::by_corner ? threads : 1][depth];
  float sums[depth][voxels] = {};
  const int layers = burst.projections.shape.planes;
  for (int first = 0; first < layers; first += threads) {
    __syncthreads();
    if (first + t < layers) {
      const PosedView& view = burst.views[first + t];
      const LocalPose pose = poses[t] = LocalPose::about(view.pose.from_pixel(to_column, to_row), 0, 0, first_z);
      if (shares != Shares::none) turns[t] = view.turn;
      const float left = out.grid.x(corner.x), width = out.grid.x(corner.x + tile_side - 1) - left;
      const float top = out.grid.y(corner.y), height = out.grid.y(corner.y + tile_side - 1) - top;
#pragma unroll
      for (int z = 0; z < (shares == Shares::by_corner ? depth : 0); ++z) {
        const auto share = [&](float across, float below) {
          const float at_x = left + across * width, at_y = top + below * height;
          const float w = pose.w(at_x, at_y, above[z]), scale = reciprocal(w);
          return burst.sharing.share(view.turn, pose.u(at_x, at_y, above[z]) * scale + to_column,
                                     pose.v(at_x, at_y, above[z]) * scale + to_row, w);
        };
        const float a = share(0, 0), b = share(1, 0) - a, c = share(0, 1) - a, d = share(1, 1) - a - b - c;
        // Where a direction leaves the view, its share falls to 0 within a tile.
        const bool is_linear =
            fabsf(b) + fabsf(c) + fabsf(d) < 0.25F && fabsf(a + (b + c) / 2 + d / 4 - share(0.5F, 0.5F)) < 0.004F;
        corners[t][z] = make_float4(is_linear ? a : -1, b, c, d);
      }
    }
    __syncthreads();
    const int count = min(layers - first, threads);
#pragma unroll(members == 1 && shares != Shares::by_voxel ? 2 : 1)
    for (int k = 0; k < count; ++k) {
      const LocalPose pose = poses[k];
#pragma unroll
      for (int voxel = 0; voxel < voxels; ++voxel) {
#pragma unroll
        for (int z = 0; z < depth; ++z) {
          const auto of = [&](const PoseRow<float>& by) {
            const float flat = voxel % 2 == 0 ? by.x * x + by.y * y : by.y * x - by.x * y;
            const float on_axis = z == 0 ? by.offset : by.offset + by.z * above[z];
            return voxel < 2 ? __fadd_rn(on_axis, flat) : __fsub_rn(on_axis, flat);
          };
          const float w = of(pose.w), scale = reciprocal(w), u = of(pose.u) * scale, v = of(pose.v) * scale;
          const auto texel = tex2DLayered<Texel<members>>(texture, u, v, first + k);
          float weight = scale * scale;
          if constexpr (shares == Shares::by_voxel)
            weight *= burst.sharing.share(turns[k], u + to_column, v + to_row, w);
          if constexpr (shares == Shares::by_corner) {
            const float4 share = corners[k][z];
            if (__builtin_expect(share.x >= 0, true))
              weight *= share.x + share.y * right + (share.z + share.w * right) * down;
            else
              weight *= burst.sharing.share(turns[k], u + to_column, v + to_row, w);
          }
#pragma unroll
          for (int m = 0; m < members; ++m)
            sums[z][(voxel + m * quarters) % voxels] += weight * reinterpret_cast<const float*>(&texel)[m];
        }
      }
    }
  }
  store_turned<members>(sums, burst, out, first_plane, row, column);
}

}  // namespace hst::gpu::bursts
