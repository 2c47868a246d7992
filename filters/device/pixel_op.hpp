// Per-pixel maths is written once, as a function object that every back end runs. Such an operation has
//   - a view `out`, and
//   - `line(plane, row)`, which gives a function from a column to the value to store there.
// It may read its own elements of `out`, but no others.
#pragma once

#include <cfloat>
#include <cmath>
#include <typeinfo>

#include "hst/sample_type.hpp"
#include "hst/view.hpp"

#ifdef __CUDACC__
#define HST_UNROLL  // nvcc unrolls short loops by itself.
#else
#define HST_UNROLL _Pragma("GCC unroll 4")
#endif
#ifdef __CUDA_ARCH__
#define HST_KEEP_LOOP _Pragma("unroll 1")
#else
#define HST_KEEP_LOOP
#endif

namespace hst {

// A header in filters/ names its operations on a line that starts like `using RampOps = PixelOps<`. The build then
// compiles their loops and kernels, in objects of that header's own (cmake/pixel_ops.cmake).
template <class... Ops>
struct PixelOps {};

// A back end's code for one operation.
template <class Queue>
struct PixelKernel {
  const std::type_info& type;
  void (*run)(Queue& queue, const void* op);
};

// Operations that return this also have `Counter* altered`, which grows by one for each altered value.
template <class T>
struct Checked {
  T value;
  bool altered;
};

// Operations that return this also have `Index part_stride`. Part k goes k times that far beyond the pixel of `out`.
struct ThreeParts {
  float parts[3];
};

template <class Op>
concept HasParts = requires(Op op) {
  op.part_stride;
};

using Counter = unsigned long long;  // The type of CUDA's 64-bit atomicAdd.

template <class Op>
concept CountsAltered = requires(Op op) {
  op.altered;
};

HST_HD inline bool is_finite(float value) { return fabsf(value) <= FLT_MAX; }

// Mirrored at both ends, with the edge sample repeated.
HST_HD inline int reflected(int position, int size) {
  if (position >= 0 && position < size) return position;
  const int folded = (position < 0 ? -1 - position : position) % (2 * size);
  return folded < size ? folded : 2 * size - 1 - folded;
}

// The natural logarithm of a positive, normal number.
HST_HD inline float logarithm(float value) {
#ifdef __CUDA_ARCH__
  return logf(value);
#else
  // The C library's does not vectorise. With value = m 2^e, m in [0.707, 1.414) and s = (m-1)/(m+1), this is
  // e ln 2 + 2 atanh s, and five terms of the series reach single precision.
  const auto bits = same_bits<std::int32_t>(value);
  const std::int32_t exponent = (bits - 0x3f3504f3) >> 23;
  const auto m = same_bits<float>(bits - (exponent << 23));
  const float s = (m - 1) / (m + 1), t = s * s;
  return static_cast<float>(exponent) * 0.69314718F +
         2 * s * (1 + t * (1.0F / 3 + t * (1.0F / 5 + t * (1.0F / 7 + t * (1.0F / 9)))));
#endif
}

}  // namespace hst
