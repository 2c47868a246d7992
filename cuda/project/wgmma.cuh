// Hopper's products of 64 rows of weights, from registers, with one or two sheets of slices, from shared memory.
#pragma once

#include <cuda/ptx>

#include "cuda/project/tensor.cuh"

namespace hst::gpu {

namespace ptx = ::cuda::ptx;

// One bin or pixel of a sheet. The swizzle repeats after eight.
inline constexpr int sheet_line_bytes = tensor_sheet * sizeof(__half), swizzle_bytes = 8 * sheet_line_bytes;

__device__ inline std::byte* swizzle_aligned(std::byte* shared) {
  return shared + (-__cvta_generic_to_shared(shared) & (swizzle_bytes - 1));
}

// The lower word. The upper one says: 128-byte swizzle, and 1024 bytes from 8 bins to the next 8.
__device__ inline unsigned descriptor_of(const std::byte* first, int to_second_sheet) {
  return to_second_sheet / 16 << 16 | (static_cast<unsigned>(__cvta_generic_to_shared(first)) & 0x3ffff) / 16;
}

#define HST_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define HST_32(i) \
  HST_4(i), HST_4(i + 4), HST_4(i + 8), HST_4(i + 12), HST_4(i + 16), HST_4(i + 20), HST_4(i + 24), HST_4(i + 28)
#define HST_WEIGHTS "r"(weights[0]), "r"(weights[1]), "r"(weights[2]), "r"(weights[3]), "r"(descriptor)
#define HST_FIRST_32                                                                                                   \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30," \
  "%31"
#define HST_FIRST_64                                                                                               \
  HST_FIRST_32                                                                                                     \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%" \
  "59,%60,%61,%62,%63"

__device__ inline void multiply_add(float (&d)[32], const unsigned (&weights)[4], unsigned descriptor) {
  asm volatile(
      "{ .reg .b64 b; mov.b64 b, {%36, 0x40000040};\n"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" HST_FIRST_32 "}, {%32,%33,%34,%35}, b, 1, 1, 1, 1; }"
      : HST_32(0)
      : HST_WEIGHTS);
}

__device__ inline void multiply_add(float (&d)[64], const unsigned (&weights)[4], unsigned descriptor) {
  asm volatile(
      "{ .reg .b64 b; mov.b64 b, {%68, 0x40000040};\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" HST_FIRST_64 "}, {%64,%65,%66,%67}, b, 1, 1, 1, 1; }"
      : HST_32(0), HST_32(32)
      : HST_WEIGHTS);
}

// With two weights for every four of 32 pixels. `kept` says which two, in the first or the second pair of every four
// threads.
template <int asked>
__device__ void multiply_add_sparse(float (&d)[32], const unsigned (&weights)[4], unsigned kept, unsigned descriptor) {
  asm volatile(
      "{ .reg .b64 b; mov.b64 b, {%36, 0x40000040};\n"
      "wgmma.mma_async.sp.sync.aligned.m64n64k32.f32.f16.f16 {" HST_FIRST_32
      "}, {%32,%33,%34,%35}, b, %37, %38, 1, 1, 1, 1; }"
      : HST_32(0)
      : HST_WEIGHTS, "r"(kept), "n"(asked));
}

template <int asked>
__device__ void multiply_add_sparse(float (&d)[64], const unsigned (&weights)[4], unsigned kept, unsigned descriptor) {
  asm volatile(
      "{ .reg .b64 b; mov.b64 b, {%68, 0x40000040};\n"
      "wgmma.mma_async.sp.sync.aligned.m64n128k32.f32.f16.f16 {" HST_FIRST_64
      "}, {%64,%65,%66,%67}, b, %69, %70, 1, 1, 1, 1; }"
      : HST_32(0), HST_32(32)
      : HST_WEIGHTS, "r"(kept), "n"(asked));
}

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// For all groups of products but the last `left_running`.
template <int left_running = 0>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(left_running) : "memory");
}

// Ends a group, and waits likewise. The other warpgroup fills the gap.
template <int left_running = 0>
__device__ void finish_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  wait_for_products<left_running>();
}

// Keeps the compiler from touching the sums while products run.
template <int tiles, int count>
__device__ void keep_clear_of_products(float (&sums)[tiles][count]) {
#pragma unroll
  for (int tile = 0; tile < tiles; ++tile)
#pragma unroll
    for (float& sum : sums[tile]) asm volatile("" : "+f"(sum)::"memory");
}

// A warpgroup's column of 8 x 8 patches, whose first pixel is given. A thread has the pixels (lane / 4, 2 * warp + 0
// and 1) of each.
template <int patches, int count>
__device__ void store_patches(const TensorJob& job, float (&sums)[patches][count], const float* factors, int top,
                              int left) {
  keep_clear_of_products(sums);
  const View<float>& volume = job.out.volume;
  const int lane = threadIdx.x % 32, row = top + threadIdx.x / 32 % 4 * 2, column = left + lane / 4,
            first_slice = lane % 4 * 2;
  if (column >= job.out.grid.columns) return;
  const int slices = volume.shape.planes - first_slice, rows = job.out.grid.rows - row;
  float* const first = &volume(first_slice, row, column);
  const auto store_all = [&](const auto& put) {
#pragma unroll
    for (int i = 0; i < count / 2; ++i) {
      const int slice = i / 2 * 8 + i % 2;
      if (slice >= slices) return;
      const float factor = factors[first_slice + slice];
#pragma unroll
      for (int j = 0; j < 2 * patches; ++j)
        if (const int below = j / 2 * 8 + j % 2; below < rows)
          put(first + slice * volume.plane_stride + below * volume.row_stride,
              factor * sums[j / 2][i / 2 * 4 + j % 2 * 2 + i % 2]);
    }
  };
  // No other thread adds to these voxels, but an atomic does not wait for its load.
  if (job.out.cumulate)
    store_all([](float* voxel, float value) { atomicAdd(voxel, value); });
  else
    store_all([](float* voxel, float value) { *voxel = value; });
}

}  // namespace hst::gpu
