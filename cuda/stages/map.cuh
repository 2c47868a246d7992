// The kernel of every per-pixel operation.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "filters/device/kernel_table.hpp"

namespace hst::gpu {

inline constexpr int threads = 128, columns_a_thread = 8, columns_a_block = threads * columns_a_thread;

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
    } else if constexpr (HasParts<Op>) {
      for (int k = 0; k < 3; ++k) out[k * op.part_stride + i * threads] = results[i].parts[k];
    } else {
      out[i * threads] = results[i];
    }
  }
  if constexpr (CountsAltered<Op>)
    if (altered != 0) atomicAdd(op.altered, altered);
}

template <class Op>
void launch(Stream& stream, const void* untyped) {
  const Op& op = *static_cast<const Op*>(untyped);
  const Shape shape = op.out.shape;
  if (shape.size() == 0) return;  // CUDA rejects empty grids.
  const Index blocks_a_row = ceil_div(narrow<int>(shape.columns), columns_a_block);
  map_kernel<<<narrow<int>(shape.planes * shape.rows * blocks_a_row), threads, 0, stream.get()>>>(op, blocks_a_row);
  HST_LAUNCHED("a per-pixel kernel");
}

template <class... Ops>
KernelList<Stream> kernels_of(PixelOps<Ops...> /*list*/) {
  static const PixelKernel<Stream> kernels[] = {{typeid(Ops), launch<Ops>}...};
  return kernels;
}

}  // namespace hst::gpu
