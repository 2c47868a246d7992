// Burst backprojection through the texture unit, for any geometry.
#include <algorithm>

#include "cuda/project/tables.hpp"
#include "cuda/project/texture_kernels.cuh"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {
namespace {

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
          const bursts::Burst burst{
              job.projections.planes(layers).rows(rows.piece(i, most.rows)).columns(columns.piece(j, most.columns)),
              groups.size() * job.projections.plane_stride,
              tables_.directions() + layers.begin,
              tables_.views() + (spec().by_poses ? layers.begin : 0),
              static_cast<double>(j * most.columns),
              static_cast<double>(i * most.rows),
              scale,
              job.sharing};
          with_symmetry(symmetry, [&]<int members, int quarters>() { run<members, quarters>(burst, out); });
        }
  }

  template <int members, int quarters>
  void run(const bursts::Burst& burst, const Output& out) {
    const Shape most = layers_.shape();
    const dim3 blocks(ceil_div(most.columns, 32), ceil_div(most.rows, 8), burst.projections.shape.planes);
    bursts::fill_layers<members>
        <<<blocks, dim3(32, 8), 0, stream_.get()>>>(burst, layers_.surface(), most.columns, most.rows);
    HST_LAUNCHED("the texture projector");
    // Two planes a thread share the position across the beam. More cost more in registers than they save.
    if (out.volume.shape.planes > 1) return launch<members, quarters, 2>(burst, out);
    launch<members, quarters, 1>(burst, out);
  }

  template <int members, int quarters, int depth>
  void launch(const bursts::Burst& burst, const Output& out) {
    const Shape shape = out.volume.shape;
    const Index covered = members == 1 ? bursts::tile_side : 2 * bursts::tile_side;
    const dim3 blocks(ceil_div(shape.planes, depth), ceil_div(shape.columns, covered), ceil_div(shape.rows, covered));
    using bursts::Shares;
    auto kernel = spec().by_poses ? bursts::posed_kernel<members, quarters, depth, Shares::none>
                                  : bursts::burst_kernel<members, quarters, depth>;
    if constexpr (members == 1)
      if (burst.sharing.applies())
        kernel = burst.sharing.is_smooth_over(bursts::tile_side) ? bursts::posed_kernel<1, 0, depth, Shares::by_corner>
                                                                 : bursts::posed_kernel<1, 0, depth, Shares::by_voxel>;
    kernel<<<blocks, bursts::threads, 0, stream_.get()>>>(layers_.texture(), burst, out);
    HST_LAUNCHED("the texture projector");
  }

  Stream& stream_;
  GeometryTables tables_;
  HalfScales scales_;
  LayeredTexture layers_;
};

}  // namespace

std::unique_ptr<Backprojector> make_texture_backprojector(Stream& stream, const BackprojectorSpec& spec) {
  return std::make_unique<TextureBackprojector>(stream, spec);
}

}  // namespace hst::gpu
