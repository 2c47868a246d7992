// Minimum, maximum and sum in two stages: each block reduces a strided share of a plane, then one block the shares.
#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "cuda/runtime/operations.hpp"
#include "filters/device/pixel_op.hpp"
#include "hst/statistics.hpp"

namespace hst::gpu {
namespace {

constexpr int threads = 256, warps = threads / 32;
constexpr int loads_a_lane = 8, run_length = 32 * 4 * loads_a_lane;  // What a warp takes at a time.

struct Merge {
  __device__ Statistics operator()(Statistics first, const Statistics& second) const {
    first.merge(second);
    return first;
  }
};

// Thread 0 gets the result.
__device__ Statistics reduce_block(const Statistics& mine) {
  using Reduce = cub::BlockReduce<Statistics, threads>;
  __shared__ Reduce::TempStorage storage;
  return Reduce(storage).Reduce(mine, Merge{});
}

__device__ void add(Statistics& total, int& finite, float value) {
  if (!is_finite(value)) return;
  total.min = fminf(total.min, value);
  total.max = fmaxf(total.max, value);
  total.sum += value;
  ++finite;
}

__global__ __launch_bounds__(threads) void reduce_shares(View<const float> values, Statistics* shares) {
  const int lane = threadIdx.x % 32;
  const Index runs_a_row = ceil_div(values.shape.columns, run_length), runs = values.shape.rows * runs_a_row;
  Statistics total;
  for (Index run = blockIdx.x * warps + threadIdx.x / 32; run < runs; run += gridDim.x * warps) {
    const Index row = values.shape.rows == 1 ? 0 : run / runs_a_row, first = (run - row * runs_a_row) * run_length;
    const float* from = values.row(blockIdx.y, row) + first;
    const int count = clamped<Index>(values.shape.columns - first, 0, run_length);
    int finite = 0;
    if (count == run_length && reinterpret_cast<std::uintptr_t>(from) % sizeof(float4) == 0) {
      float4 loaded[loads_a_lane];
#pragma unroll
      for (int i = 0; i < loads_a_lane; ++i) loaded[i] = __ldg(reinterpret_cast<const float4*>(from) + i * 32 + lane);
#pragma unroll
      for (const float4& four : loaded) {
        add(total, finite, four.x);
        add(total, finite, four.y);
        add(total, finite, four.z);
        add(total, finite, four.w);
      }
    } else {
#pragma unroll 8
      for (int i = lane; i < count; i += 32) add(total, finite, __ldg(from + i));
    }
    total.finite += finite;
    total.non_finite += (count + 31 - lane) / 32 - finite;
  }
  total = reduce_block(total);
  if (threadIdx.x == 0) shares[blockIdx.y * gridDim.x + blockIdx.x] = total;
}

__global__ __launch_bounds__(threads) void reduce_planes(const Statistics* shares, int shares_a_plane,
                                                         Statistics* results) {
  Statistics total;
  for (int i = threadIdx.x; i < shares_a_plane; i += threads) total.merge(shares[blockIdx.x * shares_a_plane + i]);
  total = reduce_block(total);
  if (threadIdx.x == 0) results[blockIdx.x] = total;
}

}  // namespace

void statistics(Stream& stream, View<const float> values, Statistics* results) {
  constexpr Index most_shares = Stream::scratch_bytes / bytes_of<Statistics>;
  auto* shares = static_cast<Statistics*>(stream.scratch());
  if (values.row_stride == values.shape.columns)  // Long rows waste no lanes.
    values.shape = {values.shape.planes, 1, values.shape.rows * values.shape.columns};
  const Index runs = values.shape.rows * ceil_div(values.shape.columns, run_length);

  for (Range rest{0, values.shape.planes}; !rest.empty();) {
    const Range planes = rest.piece(0, most_shares);
    const Index shares_a_plane = std::clamp<Index>(ceil_div(runs, warps), 1, most_shares / planes.size());
    reduce_shares<<<dim3(shares_a_plane, planes.size()), threads, 0, stream.get()>>>(values.planes(planes), shares);
    HST_LAUNCHED("the min/max kernel");
    reduce_planes<<<planes.size(), threads, 0, stream.get()>>>(shares, shares_a_plane, results + planes.begin);
    HST_LAUNCHED("the min/max kernel");
    rest.begin = planes.end;
  }
}

}  // namespace hst::gpu
