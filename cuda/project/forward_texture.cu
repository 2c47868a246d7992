// Forward projection through the texture unit, for any geometry. Each plane of a burst is a layer.
#include <algorithm>

#include "cuda/project/tables.hpp"
#include "cuda/project/texels.cuh"
#include "cuda/runtime/operations.hpp"
#include "filters/project/forward.hpp"

namespace hst::gpu {
namespace {

constexpr int tile_side = 16, threads = tile_side * tile_side;
// A block fills one row of several layers, so that it uses whole sectors whichever way the planes cut the volume.
constexpr int filled_columns = 32, filled_layers = 8;

// Member m of a texel is the voxel m * quarters quarter turns further on. The grid covers the burst's planes, and a
// texel more: the texture may be taller, and hold an earlier burst there.
template <int members, int quarters>
__global__ void fill_planes(View<const float> volume, Burst burst, const float* scale, cudaSurfaceObject_t surface) {
  const int column = blockIdx.y * filled_columns + threadIdx.x, layer = blockIdx.x * filled_layers + threadIdx.y,
            row = blockIdx.z;
  if (column >= burst.planes.shape.columns || layer >= burst.planes.shape.planes) return;
  const int plane = burst.first + layer, slice = burst.axis == 0 ? plane : row, last = volume.shape.columns - 1;
  int i = burst.axis == 0 ? row : burst.axis == 1 ? plane : column, j = burst.axis == 2 ? plane : column;
  float values[members] = {};
#pragma unroll
  for (int m = 0; m < members; ++m) {
    if (row < burst.planes.shape.rows) values[m] = volume(slice, i, j);
    for (int quarter = 0; quarter < quarters; ++quarter) {
      const int turned = last - j;
      j = i;
      i = turned;
    }
  }
  write_texel(values, scale, surface, column, row, layer);
}

// Groups vary fastest, so that the blocks in flight read the same part of the planes.
template <int members>
__global__ __launch_bounds__(threads) void add_textured_rays(cudaTextureObject_t texture, View<float> out,
                                                             const ViewRays* rays, const Index* views, Burst burst,
                                                             const float* scale) {
  const int2 own = place_in_quads(threadIdx.x);
  const int column = blockIdx.y * tile_side + own.x, row = blockIdx.z * tile_side + own.y;
  if (!rays[blockIdx.x].may_follow(burst.axis) || column >= out.shape.columns || row >= out.shape.rows) return;
  const Ray ray = rays[blockIdx.x].ray(burst, column, row);
  if (ray.begin >= ray.end) return;
  const float x = ray.column + 0.5F, y = ray.row + 0.5F, past_last_row = burst.planes.shape.rows + 0.5F;
  float sums[members] = {}, steps = ray.begin;
#pragma unroll 4
  for (int k = ray.begin; k < ray.end; ++k, ++steps) {
    const auto texel = tex2DLayered<Texel<members>>(texture, x + steps * ray.column_step,
                                                    fminf(y + steps * ray.row_step, past_last_row), k);
#pragma unroll
    for (int m = 0; m < members; ++m) sums[m] += reinterpret_cast<const float*>(&texel)[m];
  }
  const float length = members == 4 ? ray.length / *scale : ray.length;
#pragma unroll
  for (int m = 0; m < members; ++m)
    if (const Index view = members == 1 ? blockIdx.x : views[Index{blockIdx.x} * members + m];
        view != AngleGroups::absent)
      out(view, row, column) += length * sums[m];
}

class TextureForwardProjector final : public ForwardProjector {
 public:
  TextureForwardProjector(Stream& stream, const ForwardSpec& spec)
      : stream_(stream),
        symmetry_(spec.symmetry),
        scales_(stream, spec.planes),
        layers_(stream, {spec.burst, std::max(spec.side, spec.planes), spec.side},
                texel_format(spec.symmetry.members)) {}

  void run(const ForwardProjection& job) override {
    const DeviceScope scope = stream_.enter();
    if (job.is_first_burst && symmetry_.members == 4) scale_ = scales_.for_all(job.volume);
    with_symmetry(symmetry_, [&]<int members, int quarters>() { launch<members, quarters>(job); });
  }

 private:
  template <int members, int quarters>
  void launch(const ForwardProjection& job) {
    const Shape planes = job.burst.planes.shape, views = job.projections.shape;
    const dim3 filled(ceil_div(planes.planes, filled_layers), ceil_div(planes.columns, filled_columns),
                      std::min(planes.rows + 1, layers_.shape().rows));
    fill_planes<members, quarters><<<filled, dim3(filled_columns, filled_layers), 0, stream_.get()>>>(
        job.volume, job.burst, scale_, layers_.surface());
    HST_LAUNCHED("the texture projector");
    const dim3 blocks(job.groups, ceil_div(views.columns, tile_side), ceil_div(views.rows, tile_side));
    add_textured_rays<members><<<blocks, threads, 0, stream_.get()>>>(layers_.texture(), job.projections, job.rays,
                                                                      job.members, job.burst, scale_);
    HST_LAUNCHED("the texture projector");
  }

  Stream& stream_;
  Symmetry symmetry_;
  HalfScales scales_;
  const float* scale_ = nullptr;
  LayeredTexture layers_;
};

}  // namespace

std::unique_ptr<ForwardProjector> make_texture_forward_projector(Stream& stream, const ForwardSpec& spec) {
  return std::make_unique<TextureForwardProjector>(stream, spec);
}

}  // namespace hst::gpu
