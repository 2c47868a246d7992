// The counts by which photon counters mark their gaps and bad pixels.
#pragma once

#include <cstdint>
#include <type_traits>

#include "hst/index.hpp"

namespace hst {

// The type's largest value or the one below it, and in signed counts -1 and -2, which have the same bits.
template <class Sample>
HST_HD constexpr bool is_marker(Sample value) {
  if constexpr (std::is_integral_v<Sample> && sizeof(Sample) == 4) {
    const auto bits = static_cast<std::uint32_t>(value);
    return static_cast<bool>(int{bits >= 0xfffffffeU} | int{bits == 0x7fffffffU});
  }
  return false;
}

// The large ones, as floats.
inline bool is_marker_as_float(float value) { return value == 0x1p32F || value == 0x1p31F; }

}  // namespace hst
