// The forward projector's kernel for Hopper. A ray has two neighbouring weights in a line, so the weights are sparse
// enough for wgmma.sp, which takes 32 pixels in the time of 16. That lets the rays of several views share one product.
#include <algorithm>

#include "cuda/project/forward_tensor.cuh"
#include "cuda/project/sparse_weights.cuh"
#include "cuda/project/wgmma.cuh"

namespace hst::gpu {
namespace {

// A tile is 64 rays: 16 bins of four views, or 32 of two. A warpgroup has three side by side, and the second the same
// bins of the next views.
constexpr int warpgroups = 2, tiles = 3, threads = 128 * (warpgroups + 1);
constexpr int step_pixels = 32, most_steps = 4;
constexpr int most_slots = 16, slots_bytes = 223 * 1024;
// For the places' rounding.
constexpr double allowance = 1.0 / 1024;

__host__ __device__ constexpr int tile_bins(int views_a_tile) { return 64 / views_a_tile; }

// What a warpgroup needs for one line.
struct alignas(16) LinePlan {
  unsigned descriptors[tiles];  // The lower word: where a tile's first pixel is, and the way to the second sheet.
  int steps;
  unsigned places[4][4];  // For each view and tile, its first bin from that pixel.
};

struct Control {
  LinePlan plans[most_slots][warpgroups];
  std::uint64_t filled[most_slots], emptied[most_slots];
};

struct Block {
  std::byte* slots;  // As [slot][sheet][pixel][slice].
  Control& control;
  const LineWalk* walks;
  int views_a_tile, first_bin, slot_count, sheet_bytes;
  int2 lines;
};

// Each of the four warps prepares every fourth line. A lane places one view of one tile.
template <int sheets>
__device__ void feed(const ForwardJob& job, const Block& block) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4, warpgroup = lane / 16,
            tile = min(lane / 4 % 4, tiles - 1);
  const int feeders = min(4, block.slot_count), bins = tile_bins(block.views_a_tile);
  if (warp >= feeders) return;
  const LineWalk& walk = block.walks[warpgroup * block.views_a_tile + lane % block.views_a_tile];
  const double first = walk.at(block.first_bin + tile * bins, 0) - allowance, per_line = walk.per_line;
  const double extent = (bins - 1) * walk.per_bin + 1 + 2 * allowance;
  const bool by_columns = walk.by_columns;
  for (int line = block.lines.x + warp, slot = warp, phase = 1; line < block.lines.y; line += feeders) {
    const double place = first + line * per_line;
    int low = __double2int_rd(place), high = __double2int_rd(place + extent);
    const int begin = __reduce_min_sync(~0U, low), end = __reduce_max_sync(~0U, high) + 1;
    for (int other = 1; other <= 2; other *= 2) {
      low = min(low, __shfl_xor_sync(~0U, low, other));
      high = max(high, __shfl_xor_sync(~0U, high, other));
    }
    int steps = (high - low) / step_pixels + 1;
    for (int other = 4; other <= 8; other *= 2) steps = max(steps, __shfl_xor_sync(~0U, steps, other));
    // A window starts up to 7 pixels into its slot, where the swizzle of the line matches that of the address.
    std::byte* window = block.slots + slot * sheets * block.sheet_bytes + (begin & 7) * sheet_line_bytes;
    while (!ptx::mbarrier_try_wait_parity(&block.control.emptied[slot], phase)) {
    }
    LinePlan& plan = block.control.plans[slot][warpgroup];
    plan.places[lane % 4][lane / 4 % 4] = fixed(place + allowance - low);
    if (lane % 4 == 0 && lane % 16 < 4 * tiles)
      plan.descriptors[tile] = descriptor_of(window + (low - begin) * sheet_line_bytes, block.sheet_bytes);
    if (lane % 16 == 0) plan.steps = steps;
    // Each lane releases what it wrote.
    const unsigned bytes = (end - begin) * sheet_line_bytes;
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &block.control.filled[slot],
                                   lane == 0 ? sheets * bytes : 0);
    if (lane == 0) {
#pragma unroll
      for (int sheet = 0; sheet < sheets; ++sheet)
        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, window + sheet * block.sheet_bytes,
                           job.line_of(sheet, by_columns, line) + begin * tensor_sheet, bytes,
                           &block.control.filled[slot]);
    }
    if ((slot += feeders) >= block.slot_count) slot -= block.slot_count, phase ^= 1;
  }
}

// A warp has 16 bins of one view in each tile. A thread has the rays lane / 4 and that + 8, and in each step the fours
// lane % 4 and that + 4.
template <int sheets>
__device__ void consume(const ForwardJob& job, const Block& block) {
  const int lane = threadIdx.x % 32;
  // The shuffle tells the compiler that the whole warp has the same value.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), warpgroup = warp / 4, bins = tile_bins(block.views_a_tile);
  const LineWalk& walk = block.walks[warpgroup * block.views_a_tile + warp % block.views_a_tile];
  const int view = warp % block.views_a_tile, own_bin = warp % 4 / block.views_a_tile * 16 + lane / 4;
  const unsigned to_upper = fixed(own_bin * walk.per_bin), to_lower = fixed((own_bin + 8) * walk.per_bin);

  float sums[tiles][32 * sheets] = {};
  for (int line = block.lines.x, slot = 0, phase = 0; line < block.lines.y; ++line) {
    while (!ptx::mbarrier_try_wait_parity(&block.control.filled[slot], phase)) {
    }
    const LinePlan& plan = block.control.plans[slot][warpgroup];
    const uint4 places = reinterpret_cast<const uint4&>(plan.places[view]);
    const uint4 descriptors = reinterpret_cast<const uint4&>(plan);
    int step = 0;
    do {
      unsigned weights[tiles][4];
#pragma unroll
      for (int tile = 0; tile < tiles; ++tile) {
        const unsigned upper = (&places.x)[tile] + to_upper, lower = (&places.x)[tile] + to_lower;
        const SparseWeights rays[] = {SparseWeights(upper), SparseWeights(lower)};
#pragma unroll
        for (int i = 0; i < 4; ++i) weights[tile][i] = rays[i % 2].of_group(step * 8 + i / 2 * 4 + lane % 4);
      }
      // A product asks only two threads of four which pixels are kept, so one register serves two. A third would spill.
      const unsigned shared_place = lane % 4 < 2 ? places.x : places.y;
      const unsigned kept[] = {SparseWeights::kept(shared_place + to_upper, shared_place + to_lower),
                               SparseWeights::kept(places.z + to_upper, places.z + to_lower)};
      const auto descriptor = [&](int tile) {
        return (&descriptors.x)[tile] + step * (step_pixels * sheet_line_bytes / 16);
      };
      begin_products();
      multiply_add_sparse<0>(sums[0], weights[0], kept[0], descriptor(0));
      multiply_add_sparse<1>(sums[1], weights[1], kept[0], descriptor(1));
      multiply_add_sparse<0>(sums[2], weights[2], kept[1], descriptor(2));
      finish_products();
    } while (++step < static_cast<int>(descriptors.w));
    ptx::mbarrier_arrive(&block.control.emptied[slot]);
    if (++slot == block.slot_count) slot = 0, phase ^= 1;
  }

  keep_clear_of_products(sums);
  const float factor = walk.per_bin * SparseWeights::to_unit_sum;
#pragma unroll
  for (int j = 0; j < 2 * tiles; ++j) {
    float* ray = job.ray_of(walk.view, block.first_bin + own_bin + j / 2 * bins + j % 2 * 8);
#pragma unroll
    for (int i = 0; i < 16 * sheets; ++i)
      job.store(ray, i / 2 * 8 + lane % 4 * 2 + i % 2, factor * sums[j / 2][i / 2 * 4 + j % 2 * 2 + i % 2]);
  }
}

template <int sheets>
__global__ __launch_bounds__(threads, 1) void forward_wgmma_kernel(const __grid_constant__ ForwardJob job,
                                                                   int views_a_tile, int window) {
  extern __shared__ std::byte unaligned[];
  std::byte* slots = swizzle_aligned(unaligned);
  const int sheet_bytes = window * sheet_line_bytes, views = warpgroups * views_a_tile,
            bins = tiles * tile_bins(views_a_tile);
  // The last step of the last slot may read past it.
  int slot_count =
      min(most_slots, (slots_bytes - most_steps * step_pixels * sheet_line_bytes) / (sheets * sheet_bytes));
  if (slot_count > 4) slot_count &= ~3;  // So that a slot has one feeder.
  Block block{slots,
              *reinterpret_cast<Control*>(slots + slots_bytes),
              job.walks + blockIdx.x * views,
              views_a_tile,
              static_cast<int>(blockIdx.y) * bins,
              slot_count,
              sheet_bytes};
  const int2 met = job.lines_met(block.walks[threadIdx.x % views], block.first_bin, bins);
  block.lines = {__reduce_min_sync(~0U, met.x), __reduce_max_sync(~0U, met.y)};

  // Pixels beside a window get a weight of zero, which is harmless only if they are finite.
  for (unsigned i = threadIdx.x; i < slots_bytes / sizeof(uint4); i += threads) reinterpret_cast<uint4*>(slots)[i] = {};
  if (threadIdx.x < most_slots) {
    ptx::mbarrier_init(&block.control.filled[threadIdx.x], 32);
    ptx::mbarrier_init(&block.control.emptied[threadIdx.x], 128 * warpgroups);
  }
  ptx::fence_proxy_async();
  __syncthreads();

  if (threadIdx.x >= 128 * warpgroups) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    feed<sheets>(job, block);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume<sheets>(job, block);
  }
}

// The pixels of one line that some bins of some views touch, at most.
double span_of(std::span<const LineWalk> walks, Index first_bin, Index bins, Index line) {
  double low = INFINITY, high = -INFINITY;
  for (const LineWalk& walk : walks) {
    low = std::min(low, walk.at(first_bin, line));
    high = std::max(high, walk.at(first_bin + bins - 1, line));
  }
  return high - low + 3 + 2 * allowance;
}

}  // namespace

// A span is convex in the bin and the line, so it is widest at a corner.
ForwardTiling ForwardTiling::best_for(std::span<const LineWalk> walks, Index bins, Index side) {
  ForwardTiling best;
  double fewest_steps = INFINITY;
  for (const int views : {4, 2}) {
    const Index width = tile_bins(views), end = round_up(bins, tiles * width);
    const auto widest = [&](Index count, Index some_bins) {
      double span = 0;
      for (std::size_t first = 0; first < walks.size(); first += count)
        for (const Index bin : {Index{0}, end - some_bins})
          for (const Index line : {Index{0}, side - 1})
            span = std::max(span, span_of(walks.subspan(first, count), bin, some_bins, line));
      return span;
    };
    const auto window =
        static_cast<int>(round_up(static_cast<Index>(widest(warpgroups * views, tiles * width)) + 8, 8));
    if (window >= staging::line_gap(side) || widest(views, width) > most_steps * step_pixels) continue;
    double steps = 0;
    for (std::size_t first = 0; first < walks.size(); first += views)
      for (Index i = 1; i < 8; i += 2)
        for (Index j = 1; j < 8; j += 2)
          steps +=
              std::ceil((span_of(walks.subspan(first, views), bins * i / 8, width, side * j / 8) - 0.5) / step_pixels) *
              views;
    if (steps < fewest_steps) best = {views, window};
    fewest_steps = std::min(steps, fewest_steps);
  }
  return best;
}

void launch_forward_wgmma(Stream& stream, const ForwardJob& job, const ForwardTiling& tiling) {
  constexpr int shared_bytes = slots_bytes + sizeof(Control) + swizzle_bytes;
  static_assert(shared_bytes <= 227 * 1024);
  const auto kernel = job.out.shape.rows <= tensor_sheet ? forward_wgmma_kernel<1> : forward_wgmma_kernel<2>;
  HST_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  // Views vary fastest, so that the blocks in flight share their pixels in L2.
  const dim3 blocks(job.views / (warpgroups * tiling.views_a_tile),
                    ceil_div(job.out.shape.columns, tiles * tile_bins(tiling.views_a_tile)));
  kernel<<<blocks, threads, shared_bytes, stream.get()>>>(job, tiling.views_a_tile, tiling.window);
  HST_LAUNCHED("the tensor projector");
}

}  // namespace hst::gpu
