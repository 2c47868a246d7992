// Forward projection through the texture unit, for any geometry. Each plane of a burst is a layer.
#include <algorithm>

#include "cuda/runtime/layered_texture.hpp"
#include "cuda/runtime/operations.hpp"
#include "filters/project/forward.hpp"

namespace hst::gpu {
namespace {

constexpr int tile_side = 16, threads = tile_side * tile_side;

// The grid covers the burst's planes, and a texel more: the texture may be taller, and hold an earlier burst there.
// Layers vary fastest, so that planes across the columns share what they read.
__global__ void fill_planes(Burst burst, cudaSurfaceObject_t surface, int height) {
  const int column = blockIdx.y * tile_side + threadIdx.x, row = blockIdx.z * tile_side + threadIdx.y;
  if (column >= burst.planes.shape.columns || row >= height) return;
  const float value =
      row < burst.planes.shape.rows ? burst.planes.row(blockIdx.x, row)[column * burst.column_stride] : 0;
  surf2DLayeredwrite(value, surface, column * 4, row, blockIdx.x);
}

// Views vary fastest, so that the blocks in flight read the same part of the planes.
__global__ __launch_bounds__(threads) void add_textured_rays(cudaTextureObject_t texture, View<float> out,
                                                             const Crossing* crossings, Burst burst, float center,
                                                             float center_row) {
  const Crossing crossing = crossings[blockIdx.x];
  const int2 own = place_in_quads(threadIdx.x);
  const int column = blockIdx.y * tile_side + own.x, row = blockIdx.z * tile_side + own.y;
  if (crossing.axis != burst.axis || column >= out.shape.columns || row >= out.shape.rows) return;
  const Ray ray = crossing.ray(burst, column - center, row - center_row);
  const float x = ray.column + 0.5F, y = ray.row + 0.5F, past_last_row = burst.planes.shape.rows + 0.5F;
  float sum = 0;
#pragma unroll 4
  for (int k = ray.begin; k < ray.end; ++k)
    sum += tex2DLayered<float>(texture, x + k * ray.column_step, fminf(y + k * ray.row_step, past_last_row), k);
  if (ray.begin < ray.end) out(blockIdx.x, row, column) += crossing.length * sum;
}

class TextureForwardProjector final : public ForwardProjector {
 public:
  TextureForwardProjector(Stream& stream, const ForwardSpec& spec)
      : stream_(stream),
        layers_(stream, {spec.burst, std::max(spec.side, spec.planes), spec.side}, cudaCreateChannelDesc<float>()) {}

  void run(const ForwardProjection& job) override {
    const DeviceScope scope = stream_.enter();
    const Shape planes = job.burst.planes.shape, views = job.projections.shape;
    const int height = std::min(planes.rows + 1, layers_.shape().rows);
    fill_planes<<<dim3(planes.planes, ceil_div(planes.columns, tile_side), ceil_div(height, tile_side)),
                  dim3(tile_side, tile_side), 0, stream_.get()>>>(job.burst, layers_.surface(), height);
    HST_LAUNCHED("the texture projector");
    add_textured_rays<<<dim3(views.planes, ceil_div(views.columns, tile_side), ceil_div(views.rows, tile_side)),
                        threads, 0, stream_.get()>>>(layers_.texture(), job.projections, job.crossings, job.burst,
                                                     job.center, job.center_row);
    HST_LAUNCHED("the texture projector");
  }

 private:
  Stream& stream_;
  LayeredTexture layers_;
};

}  // namespace

std::unique_ptr<ForwardProjector> make_texture_forward_projector(Stream& stream, const ForwardSpec& spec) {
  return std::make_unique<TextureForwardProjector>(stream, spec);
}

}  // namespace hst::gpu
