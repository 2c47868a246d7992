// The tensor kernel for Hopper, where neighbouring projections are close. A pixel has two neighbouring weights, so the
// sparse wgmma.m64n128k32 adds two angles to 64 pixels of 128 slices in the time in which the dense one adds one.
//
// Its 32 bins must lie at even steps in shared memory, so the two angles' bins take turns there, four at a time. Their
// windows are shifted to match within a bin, and a patch then needs 16 bins of each from a multiple of four on.
#include "cuda/project/sparse_weights.cuh"
#include "cuda/project/wgmma.cuh"

namespace hst::gpu {
namespace {

constexpr int warpgroups = 2, patches = 3, patch_side = 8;
constexpr int tile_columns = warpgroups * patch_side, tile_rows = patches * patch_side;
constexpr int threads = 128 * (warpgroups + 1), feeders = 4;
using Tiles = Tiling<tile_columns, tile_rows>;
constexpr int window_bins = 32, patch_bins = 16;
constexpr int fours = window_bins / 4, sheet_bytes = fours * swizzle_bytes;
constexpr int slot_count = 3 * feeders;  // Each holds a pair of angles.

// What a warpgroup needs for one angle of a pair. Places are in fixed point.
struct alignas(16) Column {
  unsigned corners[patches];  // Of each patch's first pixel, from its first bin.
  int right;
  unsigned descriptors[patches];
  int down;
};

struct Shared {
  alignas(swizzle_bytes) std::byte slots[slot_count][2][sheet_bytes];
  Column columns[slot_count][warpgroups][2];
  float factors[2 * tensor_sheet];
  std::uint64_t filled[slot_count], emptied[slot_count];
};

// A lane places one angle of a pair: the odd lanes the second.
struct Window {
  float right, down;
  double middle;  // The tile's, from the window's first bin.
  int first_bin;  // Through all angles. Off the detector, or past the last angle, it is in the zero margin.

  __device__ Window(const TensorJob& job, const Direction& direction, int angle)
      : right(direction.cos), down(-direction.sin) {
    const Grid& grid = job.out.grid;
    const double place = job.center + direction.across(grid.x(Tiles::first_column()) + (tile_columns - 1) / 2.0,
                                                       grid.y(Tiles::first_row()) - (tile_rows - 1) / 2.0);
    const double fraction = __shfl_sync(~0U, place - floor(place), 0);
    const int first = __double2int_rn(place - fraction) - (window_bins / 2 - 1);
    middle = place - first;
    static_assert(window_bins <= staging::tensor_margin);
    first_bin = angle < job.angles ? angle * job.bins + clamped(first, 0, job.bins - window_bins) : 0;
  }

  // From the middle of so many pixels to the farthest.
  __device__ float reach(int columns, int rows) const {
    return ((columns - 1) * fabsf(right) + (rows - 1) * fabsf(down)) / 2;
  }
};

// The lanes below 12 have a patch for each angle.
__device__ void place_patches(const Window& window, const std::byte* slot, Column (&columns)[warpgroups][2]) {
  const int lane = threadIdx.x % 32, warpgroup = lane / 2 % warpgroups, patch = lane / (2 * warpgroups);
  const double corner = window.middle + (patch_side * warpgroup - (tile_columns - 1) / 2.0) * window.right +
                        (patch_side * patch - (tile_rows - 1) / 2.0) * window.down;
  // The allowance keeps a pixel's rounded place from falling before the patch's first bin.
  const int own =
      static_cast<float>(corner) + (patch_side - 1) * (fminf(window.right, 0) + fminf(window.down, 0)) - 0.01F;
  const int four = min(min(own, __shfl_xor_sync(~0U, own, 1)), window_bins - patch_bins) / 4;
  if (patch >= patches) return;
  Column& column = columns[warpgroup][lane % 2];
  column.corners[patch] = fixed(corner - 4 * four);
  column.descriptors[patch] = descriptor_of(slot + four * swizzle_bytes, sheet_bytes);
  if (patch == 0) column.right = __float2int_rn(window.right * (1 << fraction_bits));
  if (patch == 1) column.down = __float2int_rn(window.down * (1 << fraction_bits));
}

// A warp copies four bins of one sheet at a time, and leaves out those that no pixel reaches.
template <int sheets>
__device__ void copy_bins(const TensorJob& job, const Window& window, std::byte* slot) {
  const int lane = threadIdx.x % 32, bin = lane / 8, piece = lane % 8;
  const float reach = window.reach(tile_columns, tile_rows) + 0.01F, middle = window.middle;
  const unsigned own_bins = (4U << static_cast<int>(middle + reach)) - (1U << static_cast<int>(middle - reach));
#pragma unroll
  for (int angle = 0; angle < 2; ++angle) {
    const unsigned wanted = __shfl_sync(~0U, own_bins, angle) >> bin;
    const __half* from = job.sinograms + Index{__shfl_sync(~0U, window.first_bin, angle)} * tensor_sheet + 8 * lane;
    const int line = 4 * angle + bin;
    const unsigned to = __cvta_generic_to_shared(slot + line * sheet_line_bytes + (piece ^ line) * 16);
#pragma unroll
    for (int sheet = 0; sheet < sheets; ++sheet, from += Index{job.angles} * job.bins * tensor_sheet)
#pragma unroll
      for (int four = 0; four < fours; ++four)
        // Every tile reaches the middle ones.
        if ((four >= 2 && four < fours - 2) || (wanted >> 4 * four & 1) != 0)
          asm volatile(
              "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + sheet * sheet_bytes + four * swizzle_bytes),
              "l"(from + 4 * four * tensor_sheet)
              : "memory");
  }
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Each warp prepares every fourth pair, and hands it over when it has begun the next.
template <int sheets>
__device__ void feed(const TensorJob& job, Shared& shared, int pairs) {
  const int warp = threadIdx.x / 32 % feeders, member = threadIdx.x % 2;
  const auto direction_of = [&](int pair) { return job.directions[min(2 * pair + member, job.angles - 1)]; };
  const auto hand_over = [&](int slot) {
    ptx::fence_proxy_async(ptx::space_shared);
    ptx::mbarrier_arrive(&shared.filled[slot]);
  };
  Direction direction = direction_of(warp);
  int begun = -1;
  for (int pair = warp, slot = warp, phase = 1; pair < pairs; pair += feeders) {
    const Window window(job, direction, 2 * pair + member);
    direction = direction_of(pair + feeders);
    while (!ptx::mbarrier_try_wait_parity(&shared.emptied[slot], phase)) {
    }
    copy_bins<sheets>(job, window, shared.slots[slot][0]);
    place_patches(window, shared.slots[slot][0], shared.columns[slot]);
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    if (begun >= 0) hand_over(begun);
    begun = slot;
    if ((slot += feeders) >= slot_count) slot -= slot_count, phase ^= 1;
  }
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  if (begun >= 0) hand_over(begun);
}

// A warpgroup holds a column of patches. In each, a thread has the pixels (lane / 4, 2 * warp + 0 and 1), the angle
// lane % 2, and that angle's fours of bins lane / 2 % 2 and that + 2.
template <int sheets>
__device__ void consume(const TensorJob& job, Shared& shared, int pairs) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4, member = lane % 2;
  // The shuffle tells the compiler that the whole warp has the same value.
  const int warpgroup = __shfl_sync(~0U, threadIdx.x / 128, 0);
  const unsigned own_nibbles = 0x0f0f0f0fU << 4 * member;

  float sums[patches][32 * sheets] = {};
  keep_clear_of_products(sums);
  __builtin_assume(pairs > 0);
  for (int pair = 0, slot = 0, phase = 0; pair < pairs; ++pair) {
    while (!ptx::mbarrier_try_wait_parity(&shared.filled[slot], phase)) {
    }
    const Column column = shared.columns[slot][warpgroup][member];
    const unsigned to_upper = lane / 4 * column.right + 2 * warp * column.down, to_lower = to_upper + column.down;
    // A product asks only two threads of four which bins are kept, so one register serves two.
    const auto kept_at = [&](unsigned corner) {
      const unsigned own = SparseWeights::kept(corner + to_upper, corner + to_lower);
      return (own & own_nibbles) | (__shfl_xor_sync(~0U, own, 1) & ~own_nibbles);
    };
    const auto weights_of = [&](int patch, unsigned(&weights)[4]) {
      const SparseWeights pixels[] = {SparseWeights(column.corners[patch] + to_upper),
                                      SparseWeights(column.corners[patch] + to_lower)};
#pragma unroll
      for (int i = 0; i < 4; ++i) weights[i] = pixels[i % 2].of_group(i / 2 * 2 + lane / 2 % 2);
    };
    // The weights of some patches are made while the products of the others run.
    unsigned weights[patches][4];
    const unsigned kept = kept_at(lane % 4 < 2 ? column.corners[0] : column.corners[1]);
    weights_of(0, weights[0]);
    weights_of(1, weights[1]);
    begin_products();
    multiply_add_sparse<0>(sums[0], weights[0], kept, column.descriptors[0]);
    multiply_add_sparse<1>(sums[1], weights[1], kept, column.descriptors[1]);
    finish_products<1>();
    if (pair > 0) ptx::mbarrier_arrive(&shared.emptied[slot == 0 ? slot_count - 1 : slot - 1]);
    const unsigned kept_last = kept_at(column.corners[2]);
    weights_of(2, weights[2]);
    begin_products();
    multiply_add_sparse<0>(sums[2], weights[2], kept_last, column.descriptors[2]);
    finish_products<1>();
    if (++slot == slot_count) slot = 0, phase ^= 1;
  }
  wait_for_products();
  store_patches(job, sums, shared.factors, Tiles::first_row(), Tiles::first_column() + warpgroup * patch_side);
}

template <int sheets>
__global__ __launch_bounds__(threads, 1) void sparse_wgmma_kernel(const __grid_constant__ TensorJob job) {
  if (Tiles::first_row() >= job.out.grid.rows) return;
  extern __shared__ std::byte unaligned[];
  Shared& shared = *reinterpret_cast<Shared*>(swizzle_aligned(unaligned));
  // Bins beside a window get a weight of zero, which is harmless only if they are finite.
  for (unsigned i = threadIdx.x; i < sizeof shared.slots / sizeof(uint4); i += threads)
    reinterpret_cast<uint4*>(shared.slots)[i] = {};
  if (threadIdx.x < job.out.volume.shape.planes)
    shared.factors[threadIdx.x] = job.factor(threadIdx.x) * SparseWeights::to_unit_sum;
  if (threadIdx.x < slot_count) {
    ptx::mbarrier_init(&shared.filled[threadIdx.x], 32);
    ptx::mbarrier_init(&shared.emptied[threadIdx.x], 128 * warpgroups);
  }
  ptx::fence_proxy_async();
  __syncthreads();

  const int pairs = ceil_div(job.angles, 2);
  if (threadIdx.x >= 128 * warpgroups) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    feed<sheets>(job, shared, pairs);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume<sheets>(job, shared, pairs);
  }
}

}  // namespace

void launch_tensor_sparse_wgmma(Stream& stream, const TensorJob& job) {
  constexpr int shared_bytes = sizeof(Shared) + alignof(Shared);
  const auto kernel = job.out.volume.shape.planes <= tensor_sheet ? sparse_wgmma_kernel<1> : sparse_wgmma_kernel<2>;
  HST_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  kernel<<<Tiles::blocks(job.out.grid), threads, shared_bytes, stream.get()>>>(job);
  HST_LAUNCHED("the tensor projector");
}

}  // namespace hst::gpu
