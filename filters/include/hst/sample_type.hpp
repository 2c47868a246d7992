// The number types of scans and volumes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "hst/index.hpp"

namespace hst {

enum class SampleType { uint8, int8, uint16, int16, uint32, int32, uint64, int64, float16, float32, float64 };

template <class To, class From>
HST_HD To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// An IEEE 754 half-precision number, for storage only.
struct Half {
  std::uint16_t bits;

  Half() = default;
  // Rounds to the nearest, ties to even.
  HST_HD explicit Half(float value) {
    const std::uint32_t magnitude = same_bits<std::uint32_t>(value) & 0x7fffffffU;
    const std::uint32_t sign = same_bits<std::uint32_t>(value) >> 16 & 0x8000U;
    // Adding 0.5 leaves a subnormal's digits, rounded, in the lowest bits.
    const std::uint32_t subnormal = same_bits<std::uint32_t>(same_bits<float>(magnitude) + 0.5F) - 0x3f000000U;
    const std::uint32_t normal = (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    const std::uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    bits = static_cast<std::uint16_t>(sign | (magnitude >= 0x47800000U  ? beyond
                                              : magnitude < 0x38800000U ? subnormal
                                                                        : normal));
  }
  HST_HD explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU, sign = (bits & 0x8000U) << 16;
    const auto subnormal = same_bits<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
    return same_bits<float>(sign | (magnitude < 0x400U ? subnormal : normal));
  }
};

// Calls `visitor` with a value of the C++ type that `type` stands for.
template <class Visitor>
constexpr decltype(auto) visit_type(SampleType type, Visitor&& visitor) {
  // clang-format off
  switch (type) {
    case SampleType::uint8: return visitor(std::uint8_t{});
    case SampleType::int8: return visitor(std::int8_t{});
    case SampleType::uint16: return visitor(std::uint16_t{});
    case SampleType::int16: return visitor(std::int16_t{});
    case SampleType::uint32: return visitor(std::uint32_t{});
    case SampleType::int32: return visitor(std::int32_t{});
    case SampleType::uint64: return visitor(std::uint64_t{});
    case SampleType::int64: return visitor(std::int64_t{});
    case SampleType::float16: return visitor(Half{});
    case SampleType::float64: return visitor(double{});
    case SampleType::float32: break;
  }
  // clang-format on
  return visitor(float{});
}

constexpr Index sample_bytes(SampleType type) {
  return visit_type(type, [](auto sample) { return bytes_of<decltype(sample)>; });
}

constexpr bool is_integer(SampleType type) { return type < SampleType::float16; }

constexpr std::string_view name_of(SampleType type) {
  constexpr std::string_view names[] = {"uint8",  "int8",  "uint16",  "int16",   "uint32", "int32",
                                        "uint64", "int64", "float16", "float32", "float64"};
  return names[static_cast<int>(type)];
}

}  // namespace hst
