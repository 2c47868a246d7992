// Random numbers that are the same at every read, in any order.
#pragma once

#include <cstdint>

#include "filters/geometry/axis.hpp"

namespace hst::chance {

// A number in (0, 1) that depends on the arguments alone, through SplitMix64's finaliser.
inline double uniform(std::uint64_t stream, std::uint64_t number) {
  std::uint64_t bits = (stream * 0x9e3779b97f4a7c15U) ^ (number * 0xd1b54a32d192ed03U + 1);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return (static_cast<double>((bits ^ bits >> 31) >> 11) + 0.5) * 0x1p-53;
}

// With a standard deviation of 1. It uses the next stream too.
inline double normal(std::uint64_t stream, std::uint64_t number) {
  return std::sqrt(-2 * std::log(uniform(stream, number))) * std::cos(radians(360 * uniform(stream + 1, number)));
}

}  // namespace hst::chance
