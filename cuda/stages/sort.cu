// A block sorts one column, or one run of a long column. Neighbouring blocks take neighbouring columns, so that L2
// gathers their strided accesses into whole lines.
#include <cub/block/block_radix_sort.cuh>

#include "cuda/runtime/operations.hpp"
#include "filters/device/sort.hpp"

namespace hst::gpu {
namespace {

constexpr int items = 16, most_threads = 512, longest_run = items * most_threads;

// Ranks count from the start of the run.
template <int threads>
__global__ __launch_bounds__(threads) void sort_runs(View<const float> values, View<float> sorted,
                                                     View<std::int32_t> ranks) {
  using Sort = cub::BlockRadixSort<float, threads, items, std::uint16_t>;
  __shared__ typename Sort::TempStorage storage;
  const Index plane = blockIdx.x / values.shape.columns, column = blockIdx.x % values.shape.columns;
  const Index first = Index{blockIdx.y} * threads * items;
  const int count = clamped<Index>(values.shape.rows - first, 0, threads * items);

  float keys[items];
  std::uint16_t rows[items];
#pragma unroll
  for (int i = 0; i < items; ++i) {
    rows[i] = threadIdx.x * items + i;
    keys[i] = rows[i] < count ? values(plane, first + rows[i], column) : INFINITY;
  }
  Sort(storage).Sort(keys, rows);
#pragma unroll
  for (int i = 0; i < items; ++i) {
    const int rank = threadIdx.x * items + i;
    if (rank >= count) break;
    sorted(plane, first + rank, column) = keys[i];
    ranks(plane, first + rows[i], column) = rank;
  }
}

// A value's rank is that in its own run, plus the number of values before it in each other run.
__global__ void merge_runs(SortJob job) {
  const Shape shape = job.values.shape;
  const Index at = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at >= shape.size()) return;
  const Index column = at % shape.columns, row = at / shape.columns % shape.rows,
              plane = at / shape.columns / shape.rows;
  const float value = job.values(plane, row, column);
  Index rank = job.ranks(plane, row, column);
  for (Index first = 0; first < shape.rows; first += longest_run) {
    if (row >= first && row < first + longest_run) continue;
    Index low = 0, high = clamped<Index>(shape.rows - first, 0, longest_run);
    while (low < high) {
      const Index middle = (low + high) / 2;
      const float other = job.scratch(plane, first + middle, column);
      if (other < value || (other == value && first < row))
        low = middle + 1;
      else
        high = middle;
    }
    rank += low;
  }
  job.sorted(plane, rank, column) = value;
  job.ranks(plane, row, column) = rank;
}

template <int threads>
void launch(Stream& stream, const SortJob& job, View<float> sorted) {
  const Shape shape = job.values.shape;
  const dim3 blocks(narrow<int>(shape.planes * shape.columns), ceil_div(shape.rows, threads * items));
  sort_runs<threads><<<blocks, threads, 0, stream.get()>>>(job.values, sorted, job.ranks);
  HST_LAUNCHED("the sorting kernel");
}

}  // namespace

void sort_columns(Stream& stream, const SortJob& job) {
  const Shape shape = job.values.shape;
  if (shape.size() == 0) return;
  if (shape.rows <= 128 * items) return launch<128>(stream, job, job.sorted);
  if (shape.rows <= 256 * items) return launch<256>(stream, job, job.sorted);
  if (shape.rows <= longest_run) return launch<most_threads>(stream, job, job.sorted);
  launch<most_threads>(stream, job, job.scratch);
  merge_runs<<<narrow<int>(ceil_div(shape.size(), 256)), 256, 0, stream.get()>>>(job);
  HST_LAUNCHED("the sorting kernel");
}

}  // namespace hst::gpu
