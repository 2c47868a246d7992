// Whole numbers as file formats store them, in up to eight bytes.
#pragma once

#include <span>
#include <string>

#include "hst/index.hpp"

namespace hst {

inline std::string little_endian(Index value, Index bytes) {
  std::string text;
  for (Index i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

inline Index from_little_endian(std::span<const std::byte> bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) value |= std::to_integer<std::uint64_t>(bytes[i]) << 8 * i;
  return static_cast<Index>(value);
}

}  // namespace hst
