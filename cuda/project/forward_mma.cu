// The portable tensor kernel of the forward projector. A warp has 16 bins of one view, and takes their pixels eight at
// a time, straight from the cache, which it shares with the warps of the neighbouring views.
#include "cuda/project/forward_tensor.cuh"

namespace hst::gpu {
namespace {

constexpr int warp_bins = 16, threads = 32 * staging::views_a_block;

// A thread has the rays lane / 4 and that + 8. It loads eight slices of the pixels 2 * (lane % 4) + 0 and 1, and
// product j takes the j-th of them.
__global__ __launch_bounds__(threads) void forward_mma_kernel(const __grid_constant__ ForwardJob job) {
#if __CUDA_ARCH__ >= 800
  const int lane = threadIdx.x % 32, first_bin = blockIdx.y * warp_bins, sheet = blockIdx.z;
  const LineWalk walk = job.walks[blockIdx.x * staging::views_a_block + threadIdx.x / 32];
  if (walk.view == ForwardJob::filler) return;
  const int2 lines = job.lines_met(walk, first_bin, warp_bins);
  const float per_bin = walk.per_bin, own = lane / 4 * per_bin - lane % 4 * 2;
  const auto* line = reinterpret_cast<const uint4*>(job.line_of(sheet, walk.by_columns, lines.x));
  const int pitch = staging::line_pitch(job.side) * 8;
  // With 32 bits after the point.
  Index place = walk.at(first_bin, lines.x) * 0x1p32;
  const Index step = walk.per_line * 0x1p32;

  float sums[8][4] = {};
  for (int l = lines.x; l < lines.y; ++l, place += step, line += pitch) {
    float start = static_cast<unsigned>(place) * 0x1p-32F;
    for (int pixel = static_cast<int>(place >> 32) + lane % 4 * 2; start + (warp_bins - 1) * per_bin > -1;
         pixel += 8, start -= 8) {
      const auto load = [&](int at) { return __ldg(line + clamped(at, -1, job.side) * 8 + (lane / 4 ^ at & 7)); };
      const uint4 left = load(pixel), right = load(pixel + 1);
      const unsigned weights[] = {hat_pair(start + own, 1), hat_pair(start + own + 8 * per_bin, 1)};
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const unsigned pixels = __byte_perm((&left.x)[j / 2], (&right.x)[j / 2], j % 2 == 0 ? 0x5410 : 0x7632);
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
            : "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
            : "r"(weights[0]), "r"(weights[1]), "r"(pixels));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    float* ray = job.ray_of(walk.view, first_bin + lane / 4 + i / 2 * 8);
#pragma unroll
    for (int j = 0; j < 8; ++j)
      job.store(ray, sheet * tensor_sheet + (lane % 4 * 2 + i % 2) * 8 + j, per_bin * sums[j][i]);
  }
#else
  __trap();  // Built only for older GPUs: fail, and never leave the projections unwritten in silence.
#endif
}

}  // namespace

void launch_forward_mma(Stream& stream, const ForwardJob& job) {
  const dim3 blocks(job.views / staging::views_a_block, ceil_div(job.out.shape.columns, warp_bins),
                    ceil_div(job.out.shape.rows, tensor_sheet));
  forward_mma_kernel<<<blocks, threads, 0, stream.get()>>>(job);
  HST_LAUNCHED("the tensor projector");
}

}  // namespace hst::gpu
