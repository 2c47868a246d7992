// Burst backprojection through the texture unit, for any geometry. One launch samples a burst of projections, sums
// them in registers and touches each voxel once.
#include <cuda_fp16.h>

#include <algorithm>

#include "cuda/project/output.cuh"
#include "cuda/project/tables.hpp"
#include "cuda/runtime/layered_texture.hpp"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {
namespace {

constexpr int tile_side = 16, threads = tile_side * tile_side;

// The unit filters texels of up to 64 bits at full rate: one or two floats, or four halves.
template <int members>
using Texel = std::conditional_t<members == 1, float, std::conditional_t<members == 2, float2, float4>>;

cudaChannelFormatDesc texel_format(int members) {
  return members == 4 ? cudaCreateChannelDescHalf4()
                      : cudaCreateChannelDesc(32, members == 2 ? 32 : 0, 0, 0, cudaChannelFormatKindFloat);
}

struct Burst {
  View<const float> projections;  // The first member of each layer, cut to the texture's size.
  Index member_stride;            // From one member to the next, in floats.
  const Direction* directions;
  double first_column, first_row;  // Of the texture on the detector.
  const float* scale;              // Only for halves.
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

  if constexpr (members == 1) {
    surf2DLayeredwrite(values[0], surface, column * 4, row, layer);
  } else if constexpr (members == 2) {
    surf2DLayeredwrite(make_float2(values[0], values[1]), surface, column * 8, row, layer);
  } else {
    const auto half = [&](int m) { return __half_as_ushort(__float2half_rn(values[m] * *burst.scale)); };
    surf2DLayeredwrite(make_ushort4(half(0), half(1), half(2), half(3)), surface, column * 8, row, layer);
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

class TextureBackprojector final : public Backprojector {
 public:
  TextureBackprojector(Stream& stream, const BackprojectorSpec& spec)
      : Backprojector(spec),
        stream_(stream),
        tables_(stream, spec),
        scales_(stream, spec.projections.planes),
        layers_(stream,
                {spec.texture_layers(), std::min(spec.projections.rows, spec.max_texture_side),
                 std::min(spec.projections.columns, spec.max_texture_side)},
                texel_format(spec.symmetry.members)) {}

 private:
  void backproject(const Backprojection& job) override {
    const DeviceScope scope = stream_.enter();
    tables_.upload(job);
    const Symmetry symmetry = spec().symmetry;
    const Range groups{0, job.projections.shape.planes / symmetry.members};
    const Range rows{0, job.projections.shape.rows}, columns{0, job.projections.shape.columns};
    const float* scale = symmetry.members == 4 ? scales_.for_all(job.projections) : nullptr;
    const Shape most = layers_.shape();
    Output out = Output::of(job, tables_.planes());

    // Sampling is linear and zero outside, so the tiles of a projection that is too large simply add up.
    for (Index i = 0; i < ceil_div(rows.size(), most.rows); ++i)
      for (Index j = 0; j < ceil_div(columns.size(), most.columns); ++j)
        for (Index k = 0; k < ceil_div(groups.size(), most.planes); ++k, out.cumulate = true) {
          const Range layers = groups.piece(k, most.planes);
          const Burst burst{
              job.projections.planes(layers).rows(rows.piece(i, most.rows)).columns(columns.piece(j, most.columns)),
              groups.size() * job.projections.plane_stride,
              tables_.directions() + layers.begin,
              static_cast<double>(j * most.columns),
              static_cast<double>(i * most.rows),
              scale};
          if (symmetry.members == 1) run<1, 0>(burst, out);
          if (symmetry == Symmetry{2, 1}) run<2, 1>(burst, out);
          if (symmetry == Symmetry{2, 2}) run<2, 2>(burst, out);
          if (symmetry.members == 4) run<4, 1>(burst, out);
        }
  }

  template <int members, int quarters>
  void run(const Burst& burst, const Output& out) {
    const Shape most = layers_.shape();
    const dim3 blocks(ceil_div(most.columns, 32), ceil_div(most.rows, 8), burst.projections.shape.planes);
    fill_layers<members><<<blocks, dim3(32, 8), 0, stream_.get()>>>(burst, layers_.surface(), most.columns, most.rows);
    HST_LAUNCHED("the texture projector");
    // Two planes a thread share the position across the beam. More cost more in registers than they save.
    if (out.volume.shape.planes > 1) return launch<members, quarters, 2>(burst, out);
    launch<members, quarters, 1>(burst, out);
  }

  template <int members, int quarters, int depth>
  void launch(const Burst& burst, const Output& out) {
    const Shape shape = out.volume.shape;
    const Index covered = members == 1 ? tile_side : 2 * tile_side;
    const dim3 blocks(ceil_div(shape.planes, depth), ceil_div(shape.columns, covered), ceil_div(shape.rows, covered));
    burst_kernel<members, quarters, depth><<<blocks, threads, 0, stream_.get()>>>(layers_.texture(), burst, out);
    HST_LAUNCHED("the texture projector");
  }

  Stream& stream_;
  GeometryTables tables_;
  HalfScales scales_;
  LayeredTexture layers_;
};

}  // namespace

std::unique_ptr<Backprojector> make_texture_backprojector(Stream& stream, const BackprojectorSpec& spec) {
  const Symmetry symmetry = spec.symmetry;
  if (symmetry.members != 1 && symmetry != Symmetry{2, 1} && symmetry != Symmetry{2, 2} && symmetry != Symmetry{4, 1})
    throw UsageError("a texel holds one projection, two that are 90 or 180 degrees apart, or four 90 degrees apart");
  return std::make_unique<TextureBackprojector>(stream, spec);
}

}  // namespace hst::gpu
