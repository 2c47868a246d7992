// The two stages of filters/integrate/job.hpp.
#include "cuda/runtime/operations.hpp"
#include "filters/integrate/job.hpp"

namespace hst::gpu {
namespace {

using namespace integration;

constexpr int threads = 256;
constexpr int rows_a_step = threads / tile_columns, pixels_a_thread = tile_rows / rows_a_step;
constexpr int team = 8;  // Lanes that share a segment.
constexpr int loads_in_flight = 8;

// The sum over each `lanes` neighbouring lanes. The whole warp calls it.
template <int lanes, class Real>
__device__ Real sum_across(Real value) {
#pragma unroll
  for (int distance = 1; distance < lanes; distance *= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__device__ void load_tile(const IntegrationJob& job, const TableTile& tile, unsigned frame, Terms* pixels) {
  const int first_row = threadIdx.x / tile_columns, column = threadIdx.x % tile_columns;
  const int rows = job.frames.shape.rows, columns = job.frames.shape.columns;
  // No entry names a pixel beyond the frame, so there any value will do.
  const int x = min(tile.left + column, columns - 1);
  const auto y = [&](int i) { return min(tile.top + first_row + i * rows_a_step, rows - 1); };

  float values[pixels_a_thread], dark[pixels_a_thread], norm[pixels_a_thread];
#pragma unroll
  for (int i = 0; i < pixels_a_thread; ++i) {
    const Index at = Index{y(i)} * columns + x;
    dark[i] = job.dark != nullptr ? __ldg(job.dark + at) : 0;
    norm[i] = job.norm != nullptr ? __ldg(job.norm + at) : 1;
  }
  visit_type(job.frames.type, [&](auto type) {
    const auto frames = job.frames.as<decltype(type)>();
#pragma unroll
    for (int i = 0; i < pixels_a_thread; ++i) values[i] = static_cast<float>(frames(frame, y(i), x));
  });
#pragma unroll
  for (int i = 0; i < pixels_a_thread; ++i)
    pixels[(first_row + i * rows_a_step) * tile_pitch + column] = job.rule.terms(values[i], dark[i], norm[i]);
}

// Neighbouring blocks take the same tile of different frames, so that they find its entries in the cache.
__global__ __launch_bounds__(threads, 4) void sum_segments(const __grid_constant__ IntegrationJob job) {
  __shared__ Terms pixels[tile_rows * tile_pitch];
  const unsigned frames = job.frames.shape.planes, frame = blockIdx.x % frames;
  const TableTile tile = job.tiles[blockIdx.x / frames];
  const auto segment_at = [&](int number) { return number < tile.end_segment ? job.segments[number] : Segment{}; };
  const int lane = threadIdx.x % team, team_in_warp = threadIdx.x % 32 / team;
  int first_of_warp = tile.first_segment + threadIdx.x / 32 * (32 / team);
  Segment segment = segment_at(first_of_warp + team_in_warp);
  load_tile(job, tile, frame, pixels);
  __syncthreads();

  while (first_of_warp < tile.end_segment) {
    first_of_warp += threads / team;
    const Segment next = segment_at(first_of_warp + team_in_warp);
    const std::uint16_t* places = job.places + segment.first_entry + lane;
    const float* coefficients = job.coefficients + segment.first_entry + lane;
    KahanSum<float> signal, count, norm, variance;
#pragma unroll 1
    for (int left = segment.length - lane; left > 0; left -= team * loads_in_flight) {
      int place[loads_in_flight];
      float c[loads_in_flight];
#pragma unroll
      for (int i = 0; i < loads_in_flight; ++i) {
        place[i] = i * team < left ? __ldg(places + i * team) : 0;
        c[i] = i * team < left ? __ldg(coefficients + i * team) : 0;
      }
#pragma unroll
      for (int i = 0; i < loads_in_flight; ++i) {
        const Terms pixel = pixels[place[i]];  // Always finite, so a coefficient of 0 adds nothing.
        signal.add_product(c[i], pixel.signal);
        count.add_product(c[i], pixel.count);
        norm.add_product(c[i], pixel.norm);
        variance.add_product(c[i] * c[i], pixel.variance);
      }
      places += team * loads_in_flight;
      coefficients += team * loads_in_flight;
    }
    const Terms sums{sum_across<team>(signal.value()), sum_across<team>(count.value()), sum_across<team>(norm.value()),
                     sum_across<team>(variance.value())};
    if (lane == 0 && segment.length > 0) job.partials[frame * job.segment_count + segment.partial] = sums;
    segment = next;
  }
}

// A warp for each bin of each frame.
__global__ __launch_bounds__(threads) void sum_bins(const __grid_constant__ IntegrationJob job) {
  const Index bin = Index{blockIdx.x} * (threads / 32) + threadIdx.x / 32, frame = blockIdx.y;
  if (bin >= job.bins) return;
  const Terms* partials = job.partials + frame * job.segment_count;
  const Index end = job.first_partials[bin + 1];
  Totals mine;
#pragma unroll 4
  for (Index i = job.first_partials[bin] + threadIdx.x % 32; i < end; i += 32) mine.add(Terms(partials[i]));
  const Totals totals{sum_across<32>(mine.signal), sum_across<32>(mine.count), sum_across<32>(mine.norm),
                      sum_across<32>(mine.variance)};
  if (threadIdx.x % 32 == 0) job.store(frame, bin, totals);
}

}  // namespace

void integrate(Stream& stream, const IntegrationJob& job) {
  const auto frames = narrow<std::uint16_t>(job.frames.shape.planes);
  if (frames == 0 || job.bins == 0) return;
  if (job.tile_count > 0) {
    sum_segments<<<narrow<int>(job.tile_count * frames), threads, 0, stream.get()>>>(job);
    HST_LAUNCHED("the integration kernel");
  }
  sum_bins<<<dim3(narrow<int>(ceil_div(job.bins, threads / 32)), frames), threads, 0, stream.get()>>>(job);
  HST_LAUNCHED("the integration kernel");
}

}  // namespace hst::gpu
