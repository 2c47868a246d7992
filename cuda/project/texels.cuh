// Texels that hold one value for each member of a symmetry.
#pragma once

#include <cuda_fp16.h>

#include "cuda/runtime/layered_texture.hpp"
#include "filters/geometry/angles.hpp"

namespace hst::gpu {

// The unit filters texels of up to 64 bits at full rate: one or two floats, or four halves.
template <int members>
using Texel = std::conditional_t<members == 1, float, std::conditional_t<members == 2, float2, float4>>;

inline cudaChannelFormatDesc texel_format(int members) {
  return members == 4 ? cudaCreateChannelDescHalf4()
                      : cudaCreateChannelDesc(32, members == 2 ? 32 : 0, 0, 0, cudaChannelFormatKindFloat);
}

// Only halves read the scale.
template <int members>
__device__ void write_texel(const float (&values)[members], const float* scale, cudaSurfaceObject_t surface, int column,
                            int row, int layer) {
  if constexpr (members == 1) {
    surf2DLayeredwrite(values[0], surface, column * 4, row, layer);
  } else if constexpr (members == 2) {
    surf2DLayeredwrite(make_float2(values[0], values[1]), surface, column * 8, row, layer);
  } else {
    const auto half = [&](int m) { return __half_as_ushort(__float2half_rn(values[m] * *scale)); };
    surf2DLayeredwrite(make_ushort4(half(0), half(1), half(2), half(3)), surface, column * 8, row, layer);
  }
}

// Calls `run.template operator()<members, quarters>()`.
template <class Run>
void with_symmetry(const Symmetry& symmetry, const Run& run) {
  if (symmetry.members == 1) return run.template operator()<1, 0>();
  if (symmetry == Symmetry{2, 1}) return run.template operator()<2, 1>();
  if (symmetry == Symmetry{2, 2}) return run.template operator()<2, 2>();
  if (symmetry == Symmetry{4, 1}) return run.template operator()<4, 1>();
  throw UsageError("a texel holds one projection, two that are 90 or 180 degrees apart, or four 90 degrees apart");
}

}  // namespace hst::gpu
