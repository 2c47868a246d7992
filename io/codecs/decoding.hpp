// What the decoders of chunks share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hst/error.hpp"
#include "io/codecs/scratch.hpp"

namespace hst::decoding {

inline void require(bool holds, const char* otherwise = "it does not decode to the size of a chunk") {
  if (!holds) throw Error(otherwise);
}

// Takes bytes off the front of the input, and never more than it has.
struct Cursor {
  ConstBytes rest;

  ConstBytes take(std::uint64_t count) {
    require(count <= rest.size(), "it ends too early");
    const ConstBytes taken = rest.first(count);
    rest = rest.subspan(count);
    return taken;
  }
  std::uint64_t big_endian(int bytes) {
    std::uint64_t value = 0;
    for (const std::byte byte : take(bytes)) value = value << 8 | std::to_integer<unsigned>(byte);
    return value;
  }
};

inline void copy_bytes(ConstBytes in, Bytes out) {
  require(in.size() == out.size());
  std::copy(in.begin(), in.end(), out.begin());
}

void decode_zstd_frame(ConstBytes in, Bytes out, Scratch& scratch);

}  // namespace hst::decoding
