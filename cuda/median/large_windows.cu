// The kernel of filters/median/large_windows.hpp. A block sorts the numbers of its tile's samples by one byte of their
// keys at a time, and reads the keys again for each: shared memory then holds 5 bytes a sample, whatever the type.
#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "cuda/median/kernels.hpp"
#include "filters/median/large_windows.hpp"

namespace hst::gpu {
namespace {

using namespace medians;

constexpr int digits = 256, threads = digits, warps = threads / 32;
constexpr int bytes_a_sample = 5, longest_square = 104;  // With the counters, within the 64 KiB of every GPU.

// A stable counting sort of the numbers in `from` by their digits. Each warp takes a stretch of them.
__device__ void sort_by_digit(const std::uint8_t* digit_of, const std::uint16_t* from, std::uint16_t* to, int count) {
  using Scan = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan_storage;
  __shared__ int counters[warps][digits];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int stretch = (count + threads - 1) / threads * 32, begin = warp * stretch, end = min(begin + stretch, count);
  int* mine = counters[warp];

  for (auto& of_warp : counters) of_warp[threadIdx.x] = 0;
  __syncthreads();
  for (int i = begin + lane; i < end; i += 32) atomicAdd(mine + digit_of[from[i]], 1);
  __syncthreads();

  int total = 0, start = 0;
  for (const auto& of_warp : counters) total += of_warp[threadIdx.x];
  Scan(scan_storage).ExclusiveSum(total, start);
  for (auto& of_warp : counters) {
    const int here = of_warp[threadIdx.x];
    of_warp[threadIdx.x] = start;
    start += here;
  }
  __syncthreads();

  for (int first = begin; first < end; first += 32) {
    const bool active = first + lane < end;
    const int number = active ? from[first + lane] : 0, digit = active ? digit_of[number] : digits;
    const unsigned peers = __match_any_sync(~0U, digit);
    const int target = active ? mine[digit] + __popc(peers & ((1U << lane) - 1)) : 0;
    __syncwarp();
    if (active) to[target] = number;
    if (active && peers >> lane == 1) mine[digit] = target + 1;
    __syncwarp();
  }
  __syncthreads();
}

__global__ __launch_bounds__(threads) void rank_kernel(const __grid_constant__ MedianJob job, const Tiling tiling,
                                                       int key_bytes) {
  extern __shared__ std::uint16_t shared[];
  const RankedTile tile(job, tiling[blockIdx.x]);
  const int lanes = tile.lanes(), count = tile.lines() * lanes;
  std::uint16_t *order = shared, *spare = shared + count;
  auto* digit_of = reinterpret_cast<std::uint8_t*>(shared + 2 * count);

  for (int i = threadIdx.x; i < count; i += threads) order[i] = i;
  for (int byte = 0;; ++byte) {
    // A last round notes which samples are present.
    for (int i = threadIdx.x; i < count; i += threads) {
      const Sample<std::uint64_t> key = tile.key(i / lanes, i % lanes);
      digit_of[i] = byte < key_bytes ? static_cast<std::uint8_t>(key.value >> 8 * byte) : key.present;
    }
    if (byte == key_bytes) break;
    sort_by_digit(digit_of, order, spare, count);
    std::uint16_t* sorted = spare;
    spare = order;
    order = sorted;
  }
  __syncthreads();

  std::uint16_t *ranks = spare, *places = order;
  for (int rank = threadIdx.x; rank < count; rank += threads) {
    const int number = order[rank];
    ranks[number] = digit_of[number] ? rank : absent;
    places[rank] = digit_of[number] ? RankedTile::place(number / lanes, number % lanes) : absent;
  }
  __syncthreads();

  // Several threads share each lane of outputs.
  const int runs = threads / tile.output_lanes(), run = threadIdx.x / tile.output_lanes();
  const int run_length = (tile.output_lines() + runs - 1) / runs;
  const int begin = run * run_length, end = min(begin + run_length, tile.output_lines());
  if (begin < end) tile.slide(ranks, places, threadIdx.x % tile.output_lanes(), begin, end);
}

}  // namespace

void median_by_rank(Stream& stream, const MedianJob& job) {
  constexpr int most_samples = longest_square * longest_square, outputs_wanted = 32 * 48;
  const int width = std::min(job.filter.rows, job.filter.columns),
            length = std::max(job.filter.rows, job.filter.columns);
  const int lanes = std::min({32, 8 * width, longest_square - (width - 1)}), padded_lanes = lanes + width - 1;
  const int lines =
      std::min(outputs_wanted / lanes, std::min(most_samples / padded_lanes, max_ranked_side) - (length - 1));
  const Tiling tiling = ranked_tiling(job, lines, lanes);

  HST_CUDA(
      cudaFuncSetAttribute(rank_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_samples * bytes_a_sample));
  const int shared_bytes = (lines + length - 1) * padded_lanes * bytes_a_sample;
  rank_kernel<<<narrow<int>(tiling.count()), threads, shared_bytes, stream.get()>>>(job, tiling,
                                                                                    sample_bytes(job.in.type));
  HST_LAUNCHED("the median kernel");
}

}  // namespace hst::gpu
