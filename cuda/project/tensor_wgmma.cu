// The tensor kernel for Hopper, for any angles and weights. An 8 x 8 patch touches at most 12 bins, so one
// wgmma.m64n128k16 adds one angle to 64 pixels of 128 slices. The weights come from registers, and the tensor core
// reads the bins from shared memory.
//
// Each instruction spent on weights costs the tensor core a cycle: measured, the two do not overlap. So a weight serves
// as many slices as the registers hold, and one warpgroup does all else: it starts the bulk copies and places the
// patches.
#include "cuda/project/wgmma.cuh"

namespace hst::gpu {
namespace {

constexpr int bin_bytes = sheet_line_bytes;
// Two warpgroups with three patches each fill the registers. Three with two would spill, and smaller tiles are slower.
constexpr int warpgroups = 2, patches = 3, patch_side = 8;
constexpr int tile_columns = warpgroups * patch_side, tile_rows = patches * patch_side;
constexpr int threads = 128 * (warpgroups + 1);
using Tiles = Tiling<tile_columns, tile_rows>;
constexpr int angles_a_stage = 6, stage_count = 3;  // What 227 KiB hold.
constexpr int window_bins = 32;                     // The most that a tile touches.
// A window starts up to 7 bins into its slot, where the swizzle of the sinogram matches that of the address, and its
// last patch reads 16 bins.
constexpr int slot_bins = 48, slot_bytes = slot_bins * bin_bytes;

struct Patch {
  unsigned descriptor;  // The lower word: where its first bin is, and the way to the second sheet.
  float corner;         // Position of its first pixel, counted from that bin.
};

// What a warpgroup needs at one angle.
struct alignas(16) Column {
  Patch places[patches];
  float right, down;
};

struct Shared {
  alignas(swizzle_bytes) std::byte slots[stage_count][angles_a_stage][2][slot_bytes];
  Column columns[stage_count][angles_a_stage][warpgroups];
  __half2 slopes[stage_count][angles_a_stage];
  float factors[2 * tensor_sheet];
  std::uint64_t filled[stage_count], emptied[stage_count];
};

// The weights of two neighbouring bins, for a pixel at this distance from their middle. Half precision will do: only
// distances below 1.5 matter.
__device__ unsigned hat_pair(__half distance, __half2 slope) {
  const __half2 pair =
      __hfma2_sat(__habs2(__half2half2(distance) + __floats2half2_rn(0.5F, -0.5F)), -slope, __float2half2_rn(1));
  return reinterpret_cast<const unsigned&>(pair);
}

// A thread for each angle of a stage and each warpgroup. The first of them also copy a sheet each.
template <int sheets>
__device__ void feed(const TensorJob& job, Shared& shared, int steps) {
  const int k = threadIdx.x % 128 % angles_a_stage, warpgroup = threadIdx.x % 128 / angles_a_stage;
  if (warpgroup >= warpgroups) return;
  for (int step = 0; step < steps; ++step) {
    const int stage = step % stage_count;
    const auto window = BinWindow::of<tile_columns, tile_rows, window_bins>(job, step * angles_a_stage + k);
    std::byte* first_bin = shared.slots[stage][k][0] + window.first_bin % 8 * bin_bytes;
    const float lowest = (patch_side - 1) * (fminf(window.right, 0) + fminf(window.down, 0));
    while (!ptx::mbarrier_try_wait_parity(&shared.emptied[stage], step / stage_count % 2 ^ 1)) {
    }
    Column& column = shared.columns[stage][k][warpgroup];
    column.right = window.right;
    column.down = window.down;
    if (warpgroup == 0) shared.slopes[stage][k] = __float2half2_rn(job.slope(window.right, window.down));
#pragma unroll
    for (int patch = 0; patch < patches; ++patch) {
      const float corner = window.corner + patch_side * (warpgroup * window.right + patch * window.down);
      const int bin = corner + lowest;
      column.places[patch] = {descriptor_of(first_bin + bin * bin_bytes, slot_bytes), corner - bin};
    }
    const float extent = (tile_columns - 1) * fabsf(window.right) + (tile_rows - 1) * fabsf(window.down);
    const int sheet = warpgroup;
    const unsigned bytes = sheet < sheets ? (static_cast<int>(extent + 0.02F) + 3) * bin_bytes : 0;
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &shared.filled[stage], bytes);
    if (sheet < sheets)
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, first_bin + sheet * slot_bytes,
                         job.sinograms + (Index{sheet} * job.angles * job.bins + window.first_bin) * tensor_sheet,
                         bytes, &shared.filled[stage]);
  }
}

// A warpgroup holds a column of patches. In each, a thread has the pixels (lane / 4, 2 * warp + 0 and 1) and the bins
// 2 * (lane % 4) + 0, 1, 8 and 9.
template <int sheets, bool joseph>
__device__ void consume(const TensorJob& job, Shared& shared, int steps) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4;
  // The shuffle tells the compiler that the whole warp has the same value.
  const int warpgroup = __shfl_sync(~0U, threadIdx.x / 128, 0);
  const float pixel_column = lane / 4, pixel_row = 2 * warp, between_bins = lane % 4 * 2 + 0.5F;

  float sums[patches][32 * sheets] = {};
  for (int step = 0; step < steps; ++step) {
    const int stage = step % stage_count;
    while (!ptx::mbarrier_try_wait_parity(&shared.filled[stage], step / stage_count % 2)) {
    }
#pragma unroll
    for (int k = 0; k < angles_a_stage; ++k) {
      const Column column = shared.columns[stage][k][warpgroup];
      const float in_patch = pixel_column * column.right + (pixel_row * column.down - between_bins);
      const __half2 slope = joseph ? shared.slopes[stage][k] : __float2half2_rn(1);
      unsigned weights[patches][4];
#pragma unroll
      for (int patch = 0; patch < patches; ++patch) {
        const float upper = column.places[patch].corner + in_patch, lower = upper + column.down;
        const __half2 near = __floats2half2_rn(upper, lower), far = __floats2half2_rn(upper - 8, lower - 8);
        weights[patch][0] = hat_pair(__low2half(near), slope);
        weights[patch][1] = hat_pair(__high2half(near), slope);
        weights[patch][2] = hat_pair(__low2half(far), slope);
        weights[patch][3] = hat_pair(__high2half(far), slope);
      }
      begin_products();
#pragma unroll
      for (int patch = 0; patch < patches; ++patch)
        multiply_add(sums[patch], weights[patch], column.places[patch].descriptor);
      finish_products();
    }
    ptx::mbarrier_arrive(&shared.emptied[stage]);
  }
  store_patches(job, sums, shared.factors, Tiles::first_row(), Tiles::first_column() + warpgroup * patch_side);
}

template <int sheets, bool joseph>
__global__ __launch_bounds__(threads, 1) void wgmma_kernel(const __grid_constant__ TensorJob job) {
  if (Tiles::first_row() >= job.out.grid.rows) return;
  extern __shared__ std::byte unaligned[];
  Shared& shared = *reinterpret_cast<Shared*>(swizzle_aligned(unaligned));
  // Bins beside a window get a weight of zero, which is harmless only if they are finite.
  for (unsigned i = threadIdx.x; i < sizeof shared.slots / sizeof(uint4); i += blockDim.x)
    reinterpret_cast<uint4*>(shared.slots)[i] = {};
  if (threadIdx.x < job.out.volume.shape.planes) shared.factors[threadIdx.x] = job.factor(threadIdx.x);
  if (threadIdx.x < stage_count) {
    ptx::mbarrier_init(&shared.filled[threadIdx.x], angles_a_stage * warpgroups);
    ptx::mbarrier_init(&shared.emptied[threadIdx.x], 128 * warpgroups);
  }
  ptx::fence_proxy_async();
  __syncthreads();

  const int steps = ceil_div(job.angles, angles_a_stage);
  if (threadIdx.x >= 128 * warpgroups) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 32;");
    feed<sheets>(job, shared, steps);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume<sheets, joseph>(job, shared, steps);
  }
}

template <int sheets>
void launch(Stream& stream, const TensorJob& job) {
  constexpr int shared_bytes = sizeof(Shared) + alignof(Shared);
  const auto kernel = job.joseph ? wgmma_kernel<sheets, true> : wgmma_kernel<sheets, false>;
  HST_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  kernel<<<Tiles::blocks(job.out.grid), threads, shared_bytes, stream.get()>>>(job);
  HST_LAUNCHED("the tensor projector");
}

}  // namespace

void launch_tensor_wgmma(Stream& stream, const TensorJob& job) {
  if (job.out.volume.shape.planes <= tensor_sheet) return launch<1>(stream, job);
  launch<2>(stream, job);
}

}  // namespace hst::gpu
