// The forward projector on tensor cores: it brings a group of slices into half precision, and picks the kernel.
#include <algorithm>

#include "cuda/project/forward_tensor.cuh"
#include "cuda/project/tables.hpp"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {
namespace {

constexpr int threads = 128, pieces = tensor_sheet / 8;

// From [slice][row][column] floats to one sheet of scaled halves, by rows and by columns. A thread converts one pixel,
// and shared memory turns its pieces into whole pixels for the stores.
__global__ __launch_bounds__(threads) void line_up(View<const float> slices, const float* scales, __half* sheet) {
  __shared__ uint4 tile[threads][pieces + 1];
  const int side = slices.shape.columns, row = blockIdx.y, first = blockIdx.x * threads, t = threadIdx.x;
  convert_pixel<tensor_sheet>(slices.row(0, row) + first + t, slices.plane_stride,
                              first + t < side ? slices.shape.planes : 0, scales, slices.shape.planes, 1,
                              [&](int piece, const uint4& halves) { tile[t][piece] = halves; });
  __syncthreads();
  auto* by_rows = reinterpret_cast<uint4*>(sheet) + staging::line_gap(side) * pieces;
  uint4* by_columns = by_rows + staging::lined_pixels(side) * pieces;
  for (int i = t; i < pieces * min(side - first, threads); i += threads) {
    const int column = first + i / pieces, piece = i % pieces;
    const uint4 halves = tile[i / pieces][piece];
    by_rows[(row * staging::line_pitch(side) + column) * pieces + (piece ^ column % 8)] = halves;
    by_columns[(column * staging::line_pitch(side) + row) * pieces + (piece ^ row % 8)] = halves;
  }
}

std::vector<LineWalk> walks_in_blocks(const ForwardSpec& spec) {
  const std::vector<LineWalk> sorted = line_walks(spec.angles_deg, spec.detector.axis.center, spec.side);
  std::vector<LineWalk> walks;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    LineWalk walk = sorted[i];
    if (walk.per_bin < 0)
      walk = {walk.at(spec.detector.columns - 1, 0), -walk.per_bin, walk.per_line, walk.by_columns, ~walk.view};
    walks.push_back(walk);
    walk.view = ForwardJob::filler;
    if (i + 1 == sorted.size() || sorted[i + 1].family() != sorted[i].family())
      walks.resize(round_up(std::ssize(walks), staging::views_a_block), walk);
  }
  return walks;
}

class TensorForwardProjector final : public ForwardProjector {
 public:
  TensorForwardProjector(Stream& stream, const ForwardSpec& spec)
      : stream_(stream),
        scales_(stream, spec.planes),
        walks_(stream.allocate(staging::padded_views(std::ssize(spec.angles_deg)) * bytes_of<LineWalk>)),
        lines_(stream.allocate(2 * staging::lined_pixels(spec.side) * staging::lined_slices(spec.planes) *
                               bytes_of<__half>)) {
    const std::vector<LineWalk> walks = walks_in_blocks(spec);
    views_ = narrow<int>(std::ssize(walks));
#if HST_WGMMA
    if (stream.device()->info.compute_capability == 90 && !spec.portable)
      tiling_ = ForwardTiling::best_for(walks, spec.detector.columns, spec.side);
#endif
    stream.copy({walks_.as<void>(), walks.data(), views_ * bytes_of<LineWalk>});
    stream.zero(lines_.as<void>(), lines_.bytes());
  }

  void run(const ForwardProjection& job) override {
    const DeviceScope scope = stream_.enter();
    const float* scales = scales_.for_each_plane(job.volume);
    const int side = narrow<int>(job.volume.shape.columns);
    for (Range rest{0, job.volume.shape.planes}; !rest.empty();) {
      const Range slices = rest.piece(0, 2 * tensor_sheet);
      for (Index sheet = 0; sheet < ceil_div(slices.size(), tensor_sheet); ++sheet) {
        const Range some = slices.piece(sheet, tensor_sheet);
        line_up<<<dim3(ceil_div(side, threads), side), threads, 0, stream_.get()>>>(
            job.volume.planes(some), scales + some.begin,
            lines_.as<__half>() + 2 * sheet * staging::lined_pixels(side) * tensor_sheet);
        HST_LAUNCHED("the tensor projector");
      }
      const ForwardJob group{lines_.as<__half>(),   walks_.as<LineWalk>(),       views_, side,
                             scales + slices.begin, job.projections.rows(slices)};
      launch(group);
      rest.begin = slices.end;
    }
  }

 private:
  void launch(const ForwardJob& group) {
#if HST_WGMMA
    if (tiling_.views_a_tile > 0) return launch_forward_wgmma(stream_, group, tiling_);
#endif
    launch_forward_mma(stream_, group);
  }

  Stream& stream_;
  HalfScales scales_;
  Buffer walks_, lines_;
  int views_ = 0;
  ForwardTiling tiling_;
};

}  // namespace

std::unique_ptr<ForwardProjector> make_tensor_forward_projector(Stream& stream, const ForwardSpec& spec) {
  return std::make_unique<TensorForwardProjector>(stream, spec);
}

}  // namespace hst::gpu
