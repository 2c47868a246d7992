// The kernels of filters/median/small_windows.hpp.
#include "cuda/median/kernels.hpp"
#include "filters/median/small_windows.hpp"

namespace hst::gpu {
namespace {

using namespace medians;

constexpr int threads = 256, tile_rows = 32;
template <class Network>
constexpr int tile_columns = Network::lines_are_columns ? 128 : 64;

// True if one of this thread's samples is absent.
template <class T>
__device__ bool load_keys(const MedianJob& job, const Tile& tile, const KeyLayout& layout, std::uint32_t* keys) {
  const View<const T> in = job.in.as<T>();
  const int top = tile.top - layout.window_rows / 2, left = tile.left - layout.window_columns / 2;
  const unsigned columns = layout.padded_columns(), count = layout.padded_rows() * columns;
  bool incomplete = false;
  const auto keep = [&](unsigned i, Sample<T> sample) {
    keys[layout.place(i / columns, i % columns)] = short_key(sample);
    incomplete |= !sample.present;
  };
  if (top >= 0 && left >= 0 && top + layout.padded_rows() <= in.shape.rows &&
      left + layout.padded_columns() <= in.shape.columns) {
    const T* __restrict__ first = &in(tile.plane, top, left);
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < count; i += threads) {
      const T value = first[i / columns * in.row_stride + i % columns];
      keep(i, {value, !is_nan(value)});
    }
  } else {
    // Beyond the margin of a tile that the image cuts short, any key will do.
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < count; i += threads) {
      const int row = min(i / columns, tile.rows + layout.window_rows - 2);
      const int column = min(i % columns, tile.columns + layout.window_columns - 2);
      keep(i, sample_at<T>(job, tile.plane, top + row, left + column));
    }
  }
  return incomplete;
}

template <class T>
__device__ void store_medians(const MedianJob& job, const Tile& tile, const KeyLayout& layout,
                              const std::uint32_t* keys, const std::uint32_t* results) {
  const Choice<T> choice(job.filter);
  const int column = threadIdx.x % layout.columns,
            centre = layout.place(layout.window_rows / 2, layout.window_columns / 2);
  if (column >= tile.columns) return;
  T* out = &job.out.as<T>()(tile.plane, tile.top, tile.left + column);
#pragma unroll 1
  for (int row = threadIdx.x / layout.columns; row < tile.rows; row += threads / layout.columns) {
    const int place = layout.place(row, column);
    out[row * job.out.row_stride] = choice(Keys<T>::sample(keys[place + centre]), Keys<T>::sample(results[place]));
  }
}

// Out of line, since it is seldom needed and would be unrolled for every window.
__device__ __noinline__ std::uint32_t mend(const std::uint32_t* keys, KeyLayout layout, std::uint32_t if_complete) {
  return median_of_present(keys, layout, if_complete);
}

template <class Network>
__global__ __launch_bounds__(threads) void network_kernel(const __grid_constant__ MedianJob job, const Tiling tiling) {
  extern __shared__ std::uint32_t keys[];
  const KeyLayout layout = Network::layout(job.filter, tile_rows, tile_columns<Network>);
  std::uint32_t* results = keys + layout.key_count();
  const Tile tile = tiling[blockIdx.x];

  bool incomplete = false;
  visit_type(job.in.type, [&](auto type) {
    if constexpr (sizeof type <= 4) incomplete = load_keys<decltype(type)>(job, tile, layout, keys);
  });
  incomplete = __syncthreads_or(incomplete);

  constexpr int lanes = Network::lines_are_columns ? tile_rows : tile_columns<Network>;
  const int lines = Network::lines_are_columns ? tile.columns : tile.rows;
#pragma unroll 1
  for (int line = threadIdx.x / lanes * Network::patch; line < lines; line += threads / lanes * Network::patch) {
    const int first = line * layout.pitch() + threadIdx.x % lanes;
    const auto load = [from = keys + first](int offset) { return from[offset]; };
    std::uint32_t patch[Network::patch];
    Network::run(layout, load, patch);
#pragma unroll
    for (int i = 0; i < Network::patch; ++i) results[first + i * layout.pitch()] = patch[i];
#pragma unroll 1
    for (int i = 0; incomplete && i < Network::patch; ++i) {
      const int place = first + i * layout.pitch();
      results[place] = mend(keys + place, layout, results[place]);
    }
  }
  __syncthreads();

  visit_type(job.in.type, [&](auto type) {
    if constexpr (sizeof type <= 4) store_medians<decltype(type)>(job, tile, layout, keys, results);
  });
}

// 3 x 3 has so little to compute that the detour through shared memory would show. Here a thread takes a short column
// of outputs, and the cache serves what neighbours share.
constexpr int nine_threads = 128, nine_rows = 8;

__device__ __noinline__ float median_beside_nan(const MedianJob& job, Index plane, int row, int column) {
  constexpr KeyLayout layout{3, 3, 1, 1};
  std::uint32_t keys[9], median = 0;
#pragma unroll 1
  for (int i = 0; i < 9; ++i) keys[i] = short_key(sample_at<float>(job, plane, row + i / 3 - 1, column + i % 3 - 1));
  sliding_medians<3, 3, 1>(keys, &median);
  return Keys<float>::sample(mend(keys, layout, median));
}

__global__ __launch_bounds__(nine_threads) void nine_kernel(const __grid_constant__ MedianJob job,
                                                            const Tiling tiling) {
  const Tile tile = tiling[blockIdx.x];
  if (threadIdx.x >= tile.columns) return;
  const View<const float> in = job.in.as<float>();
  const int rows = in.shape.rows, columns = in.shape.columns, column = tile.left + threadIdx.x;
  // One step beyond an edge lies the edge's own pixel, or in a mirror its neighbour.
  const int inwards = job.filter.edges == Edges::mirror ? 1 : 0;
  const int before = column > 0 ? -1 : inwards, after = column + 1 < columns ? 1 : -inwards;

  float lines[(nine_rows + 2) * 3], sum = 0;
#pragma unroll
  for (int i = 0; i < nine_rows + 2; ++i) {
    const int row = tile.top + i - 1;
    const float* centre = &in(tile.plane, row < 0 ? inwards : row < rows ? row : rows - 1 - inwards, column);
    lines[3 * i] = __ldg(centre + before);
    lines[3 * i + 1] = __ldg(centre);
    lines[3 * i + 2] = __ldg(centre + after);
  }
#pragma unroll
  for (const float value : lines) sum += value;

  const Choice<float> choice(job.filter);
  float* out = &job.out.as<float>()(tile.plane, tile.top, column);
  if (is_nan(sum)) {
#pragma unroll 1
    for (int i = 0; i < tile.rows; ++i)
      out[i * job.out.row_stride] =
          choice(in(tile.plane, tile.top + i, column), median_beside_nan(job, tile.plane, tile.top + i, column));
    return;
  }
  float results[nine_rows];
#pragma unroll
  for (int i = 0; i < nine_rows; i += 2) sliding_medians<3, 3, 2>(lines + 3 * i, results + i);
#pragma unroll
  for (int i = 0; i < nine_rows; ++i)
    if (i < tile.rows) out[i * job.out.row_stride] = choice(lines[3 * i + 4], results[i]);
}

}  // namespace

bool median_of_nine_floats(Stream& stream, const MedianJob& job) {
  const MedianFilter& filter = job.filter;
  if (job.in.type != SampleType::float32 || filter.rows != 3 || filter.columns != 3 || job.in.shape.rows < 2 ||
      job.in.shape.columns < 2 || filter.edges == Edges::constant || filter.edges == Edges::shrink)
    return false;
  const Tiling tiling(job.in.shape, nine_rows, nine_threads);
  nine_kernel<<<narrow<int>(tiling.count()), nine_threads, 0, stream.get()>>>(job, tiling);
  HST_LAUNCHED("the median kernel");
  return true;
}

bool median_by_network(Stream& stream, const MedianJob& job) {
  return visit_network(job, [&](auto network) {
    using Network = decltype(network);
    const KeyLayout layout = Network::layout(job.filter, tile_rows, tile_columns<Network>);
    const Tiling tiling(job.in.shape, layout.rows, layout.columns);
    const Index shared_bytes = (layout.key_count() + layout.median_count()) * bytes_of<std::uint32_t>;
    network_kernel<Network><<<narrow<int>(tiling.count()), threads, shared_bytes, stream.get()>>>(job, tiling);
    HST_LAUNCHED("the median kernel");
  });
}

}  // namespace hst::gpu
