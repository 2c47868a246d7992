// The kernel of every per-pixel operation: correction, pack, unpack and the others in filters/pixel_job.hpp.
#include "cuda/operations.hpp"
#include "filters/pixel_job.hpp"

namespace hst::gpu {
namespace {

constexpr int threads = 128, columns_a_thread = 8, columns_a_block = threads * columns_a_thread;

template <class Op>
__global__ __launch_bounds__(threads) void map_kernel(const __grid_constant__ Op op, unsigned blocks_a_row) {
  const unsigned rows = op.out.shape.rows, number = blockIdx.x / blocks_a_row, plane = number / rows,
                 row = number % rows;
  const int first = blockIdx.x % blocks_a_row * columns_a_block + threadIdx.x, columns = op.out.shape.columns;
  const auto line = op.line(plane, row);

  // All loads come before the first store, which might alias them, so that they are in flight together.
  decltype(line(0)) results[columns_a_thread];
#pragma unroll
  for (int i = 0; i < columns_a_thread; ++i)
    if (first + i * threads < columns) results[i] = line(first + i * threads);

  auto* out = op.out.row(plane, row) + first;
  [[maybe_unused]] Counter altered = 0;
#pragma unroll
  for (int i = 0; i < columns_a_thread; ++i) {
    if (first + i * threads >= columns) break;
    if constexpr (CountsAltered<Op>) {
      out[i * threads] = results[i].value;
      altered += results[i].altered;
    } else {
      out[i * threads] = results[i];
    }
  }
  if constexpr (CountsAltered<Op>)
    if (altered != 0) atomicAdd(op.altered, altered);
}

template <class Op>
void launch(Stream& stream, const Op& op) {
  const Shape shape = op.out.shape;
  if (shape.size() == 0) return;  // CUDA rejects empty grids.
  const Index blocks_a_row = ceil_div(narrow<int>(shape.columns), columns_a_block);
  map_kernel<<<narrow<int>(shape.planes * shape.rows * blocks_a_row), threads, 0, stream.get()>>>(op, blocks_a_row);
  HST_LAUNCHED("a per-pixel kernel");
}

}  // namespace

void map(Stream& stream, const PixelJob& job) {
  std::visit([&](const auto& op) { launch(stream, op); }, job.op);
}

}  // namespace hst::gpu
