// The tensor projector: it brings a group of slices into half precision, and picks the kernel for this GPU.
#include <algorithm>

#include "cuda/project/tables.hpp"
#include "cuda/project/tensor.cuh"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {
namespace {

constexpr int threads = 128;

// Tensor cores truncate as they add. Ending a sum after this many angles keeps that bias near 1e-4.
constexpr Index angles_a_launch = 4096;

// From [angle][slice][column] floats to scaled [angle][bin][slice] halves. A thread converts one bin, in pieces of
// eight slices, and shared memory turns its pieces into whole lines for the stores.
template <int sheet>
__global__ __launch_bounds__(threads) void interleave_slices(View<const float> projections, const float* scales,
                                                             const __grid_constant__ TensorJob job, bool swizzle,
                                                             __half* sinograms) {
  constexpr int pieces = sheet / 8;
  __shared__ uint4 tile[threads][pieces + 1];
  const int slices = clamped<Index>(projections.shape.rows, 0, sheet), t = threadIdx.x, bins = job.bins;
  const int angle = blockIdx.y, first_bin = blockIdx.x * threads, column = first_bin + t - staging::tensor_margin;
  // A narrower hat is higher by as much.
  const float height = job.slope(job.directions[angle].cos, job.directions[angle].sin);
  convert_pixel<sheet>(projections.row(angle, 0) + column, projections.row_stride,
                       column >= 0 && column < projections.shape.columns ? slices : 0, scales, slices, height,
                       [&](int piece, const uint4& halves) { tile[t][swizzle ? piece ^ t % 8 : piece] = halves; });
  __syncthreads();
  auto* to = reinterpret_cast<uint4*>(sinograms + (Index{angle} * bins + first_bin) * sheet);
  for (int i = t; i < pieces * min(bins - first_bin, threads); i += threads) to[i] = tile[i / pieces][i % pieces];
}

bool has_close_pairs(std::span<const double> angles_deg) {
  for (std::size_t second = 1; second < angles_deg.size(); second += 2)
    if (std::abs(std::remainder(angles_deg[second] - angles_deg[second - 1], 360.0)) > widest_sparse_pair) return false;
  return true;
}

class TensorBackprojector final : public Backprojector {
 public:
  TensorBackprojector(Stream& stream, const BackprojectorSpec& spec)
      : Backprojector(spec),
        stream_(stream),
        tables_(stream, spec),
        scales_(stream, spec.planes),
        sinograms_(stream.allocate(spec.tensor_sinogram_bytes())) {}

 private:
  void backproject(const Backprojection& job) override {
    const DeviceScope scope = stream_.enter();
    tables_.upload(job);
    // Each slice has its own scale, so a faint one loses nothing beside a bright one.
    const float* scales = scales_.for_each_plane(job.projections.transposed());
    for (Range rest{0, job.volume.shape.planes}; !rest.empty();) {
      const int group =
          std::min<Index>(spec().tensor_group(rest.size()), has_wgmma() ? 2 * tensor_sheet : tensor_sheet);
      const Range slices = rest.piece(0, group), angles{0, job.projections.shape.planes};
      Output out = Output::of(job, tables_.planes() + slices.begin);
      out.volume = job.volume.planes(slices);
      for (Index k = 0; k < ceil_div(angles.size(), angles_a_launch); ++k, out.cumulate = true) {
        const Range some = angles.piece(k, angles_a_launch);
        run_group(job.projections.planes(some).rows(slices), group,
                  !spec().joseph && has_close_pairs(job.angles_deg.subspan(some.begin, some.size())),
                  {sinograms_.as<__half>(), tables_.directions() + some.begin, static_cast<int>(some.size()),
                   narrow<int>(staging::tensor_bins(job.projections.shape.columns)),
                   job.planes[0].axis.center + staging::tensor_margin, scales + slices.begin, out, spec().joseph});
      }
      rest.begin = slices.end;
    }
  }

  bool has_wgmma() const { return HST_WGMMA && stream_.device()->info.compute_capability == 90 && !spec().portable; }

  void run_group(View<const float> projections, int group, bool can_pair, const TensorJob& job) {
    const int sheet = std::min(group, int{tensor_sheet});
    const bool wgmma = sheet == tensor_sheet && has_wgmma();
    const auto interleave = sheet == tensor_sheet ? interleave_slices<tensor_sheet> : interleave_slices<16>;
    for (Index first = 0; first < group; first += sheet) {
      interleave<<<dim3(ceil_div(job.bins, threads), job.angles), threads, 0, stream_.get()>>>(
          projections.rows(Range{first, projections.shape.rows}), job.scales + first, job, wgmma && !can_pair,
          sinograms_.as<__half>() + first * job.angles * job.bins);
      HST_LAUNCHED("the tensor projector");
    }
#if HST_WGMMA
    if (wgmma && can_pair) return launch_tensor_sparse_wgmma(stream_, job);
    if (wgmma) return launch_tensor_wgmma(stream_, job);
#endif
    launch_tensor_mma(stream_, job, sheet);
  }

  Stream& stream_;
  GeometryTables tables_;
  HalfScales scales_;
  Buffer sinograms_;
};

}  // namespace

std::unique_ptr<Backprojector> make_tensor_backprojector(Stream& stream, const BackprojectorSpec& spec) {
  if (!spec.upright || stream.device()->info.compute_capability < 80)
    throw UsageError("the tensor projector needs a scan without tilt, and compute capability 8.0");
  return std::make_unique<TensorBackprojector>(stream, spec);
}

}  // namespace hst::gpu
