// The portable tensor kernel. A 4 x 4 patch touches at most 8 bins at any angle, so one mma.m16n8k16 adds two angles
// to 16 pixels of 8 slices.
#include <cuda_pipeline.h>

#include "cuda/project/tensor.cuh"

namespace hst::gpu {
namespace {

constexpr int tile_columns = 32, tile_rows = 16;  // Eight warps, each with 2 x 2 patches.
constexpr int warps = 8, threads = 32 * warps;
[[maybe_unused]] constexpr int patches = 4;  // Unused in the build for older GPUs.
constexpr int window_bins = 40;              // The patches start within 31 + 1 bins, and read 8.
constexpr int angles_a_stage = warps;
using Tiles = Tiling<tile_columns, tile_rows>;

template <int group>
struct Stage {
  __half rows[angles_a_stage][window_bins][group + 8];  // Padded against bank conflicts.
  float4 geometry[angles_a_stage];                      // right, down, corner, and the lowest offset in a patch
  float slopes[angles_a_stage];
};

#if __CUDA_ARCH__ >= 800
__device__ void multiply_add(float (&sums)[4], const unsigned (&weights)[4], unsigned first, unsigned second) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(weights[0]), "r"(weights[1]), "r"(weights[2]), "r"(weights[3]), "r"(first), "r"(second));
}

// Each warp starts the copy of one angle's window.
template <int group, bool joseph>
__device__ void fetch(const TensorJob& job, int step, Stage<group>& stage) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const auto window = BinWindow::of<tile_columns, tile_rows, window_bins>(job, step * angles_a_stage + warp);
  if (lane == 0)
    stage.geometry[warp] = {window.right, window.down, window.corner,
                            3 * (fminf(window.right, 0) + fminf(window.down, 0))};
  if (joseph && lane == 0) stage.slopes[warp] = joseph_slope(window.right, window.down);
  const __half* from = job.sinograms + window.first_bin * group;
  constexpr int pieces = group / 8;
#pragma unroll
  for (int first = 0; first < window_bins * pieces; first += 32)
    if (const int i = first + lane; i < window_bins * pieces)
      __pipeline_memcpy_async(&stage.rows[warp][i / pieces][i % pieces * 8], from + i * 8, 16);
}

// Adds the angles `pair` and `pair + 1` to the patch whose first pixel is at (column, row) in the tile.
template <int group, bool joseph>
__device__ void add_pair(const Stage<group>& stage, int pair, float column, float row, float (&sums)[group / 8][4]) {
  const int lane = threadIdx.x % 32;
  const float pixel_column = lane / 4 % 4, pixel_row = lane / 16, bin = lane % 4 * 2;
  unsigned weights[4];
  float first_bins[2];
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const float4 g = stage.geometry[pair + k];
    const float corner = g.z + column * g.x + row * g.y;
    first_bins[k] = floorf(corner + g.w);
    const float distance = corner - first_bins[k] + (pixel_column * g.x + pixel_row * g.y - bin);
    const float slope = joseph ? stage.slopes[pair + k] : 1;
    weights[2 * k] = hat_pair(distance, slope);
    weights[2 * k + 1] = hat_pair(distance + 2 * g.y, slope);
  }
  const int k = lane / 8 % 2, first_bin = k == 0 ? first_bins[0] : first_bins[1];
  const unsigned address = __cvta_generic_to_shared(&stage.rows[pair + k][first_bin + lane % 8][lane / 16 * 8]);
#pragma unroll
  for (int z = 0; z < group / 16; ++z) {
    unsigned bins[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(bins[0]), "=r"(bins[1]), "=r"(bins[2]), "=r"(bins[3])
                 : "r"(address + z * 32));
    multiply_add(sums[2 * z], weights, bins[0], bins[1]);
    multiply_add(sums[2 * z + 1], weights, bins[2], bins[3]);
  }
}
#endif

// Two stages are what the 99 KiB of the smaller GPUs hold.
constexpr int stage_count = 2;

template <int group, bool joseph>
__global__ __launch_bounds__(threads) void mma_kernel(const __grid_constant__ TensorJob job) {
#if __CUDA_ARCH__ >= 800
  if (Tiles::first_row() >= job.out.grid.rows) return;
  extern __shared__ float4 shared[];
  auto* stages = reinterpret_cast<Stage<group>*>(shared);
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const auto patch_column = [&](int patch) { return warp % 4 * 8 + patch % 2 * 4; };
  const auto patch_row = [&](int patch) { return warp / 4 * 8 + patch / 2 * 4; };
  const int steps = ceil_div(job.angles, angles_a_stage);

  float sums[patches][group / 8][4] = {};
  fetch<group, joseph>(job, 0, stages[0]);
  __pipeline_commit();
  for (int step = 0; step < steps; ++step) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (step + 1 < steps) fetch<group, joseph>(job, step + 1, stages[(step + 1) % stage_count]);
    __pipeline_commit();
#pragma unroll
    for (int pair = 0; pair < angles_a_stage; pair += 2)
#pragma unroll
      for (int patch = 0; patch < patches; ++patch)
        add_pair<group, joseph>(stages[step % stage_count], pair, patch_column(patch), patch_row(patch), sums[patch]);
  }

#pragma unroll
  for (int patch = 0; patch < patches; ++patch)
#pragma unroll
    for (int z = 0; z < group / 8; ++z)
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int slice = z * 8 + lane % 4 * 2 + i % 2,
                  row = Tiles::first_row() + patch_row(patch) + lane / 16 + i / 2 * 2;
        const int column = Tiles::first_column() + patch_column(patch) + lane / 4 % 4;
        if (job.out.holds(slice, row, column)) job.out.put(slice, row, column, job.factor(slice) * sums[patch][z][i]);
      }
#else
  __trap();  // Built only for older GPUs: fail, and never leave the volume unwritten in silence.
#endif
}

template <int group>
void launch(Stream& stream, const TensorJob& job) {
  constexpr int shared_bytes = stage_count * sizeof(Stage<group>);
  const auto kernel = job.joseph ? mma_kernel<group, true> : mma_kernel<group, false>;
  HST_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  kernel<<<Tiles::blocks(job.out.grid), threads, shared_bytes, stream.get()>>>(job);
  HST_LAUNCHED("the tensor projector");
}

}  // namespace

void launch_tensor_mma(Stream& stream, const TensorJob& job, int sheet) {
  if (sheet == tensor_sheet) return launch<64>(stream, job);
  launch<16>(stream, job);
}

}  // namespace hst::gpu
