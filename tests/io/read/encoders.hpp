// Plain encoders of chunks, which follow the formats' descriptions.
#pragma once

#include <blosc.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace hst::test {

// Bytes, in a type that is easy to cut and join.
using Data = std::string;

inline Data big_endian(std::uint64_t value, int bytes) {
  Data data;
  while (bytes-- > 0) data += static_cast<char>(value >> 8 * bytes);
  return data;
}

inline Data with_lz4(const Data& in) {
  Data out(in.size() * 2 + 64, '\0');
  out.resize(LZ4_compress_default(in.data(), out.data(), static_cast<int>(in.size()), static_cast<int>(out.size())));
  return out;
}

inline Data with_zstd(const Data& in) {
  Data out(ZSTD_compressBound(in.size()), '\0');
  out.resize(ZSTD_compress(out.data(), out.size(), in.data(), in.size(), 1));
  return out;
}

inline Data with_blosc(const Data& in, unsigned element_bytes, int shuffle) {
  Data out(in.size() + BLOSC_MAX_OVERHEAD, '\0');
  out.resize(blosc_compress_ctx(5, shuffle, element_bytes, in.size(), in.data(), out.data(), out.size(), "lz4", 0, 1));
  return out;
}

inline Data with_lz4_blocks(const Data& in, std::size_t block_bytes) {
  Data out = big_endian(in.size(), 8) + big_endian(block_bytes, 4);
  for (std::size_t at = 0; at < in.size(); at += block_bytes) {
    const Data plain = in.substr(at, block_bytes), packed = with_lz4(plain);
    const Data& block = packed.size() < plain.size() ? packed : plain;
    out += big_endian(block.size(), 4) + block;
  }
  return out;
}

// `block` counts elements, and `codec` is 0 for none, 2 for LZ4 or 3 for Zstandard.
inline Data with_bitshuffle(const Data& in, std::size_t element_bytes, std::size_t block, unsigned codec) {
  Data out = codec == 0 ? "" : big_endian(in.size(), 8) + big_endian(block * element_bytes, 4);
  std::size_t done = 0;
  while (const std::size_t count = std::min(block, (in.size() - done) / element_bytes / 8 * 8)) {
    Data bits(count * element_bytes, '\0');
    for (std::size_t element = 0; element < count; ++element)
      for (std::size_t bit = 0; bit < 8 * element_bytes; ++bit)
        if ((in[done + element * element_bytes + bit / 8] >> bit % 8 & 1) != 0)
          bits[bit * count / 8 + element / 8] |= static_cast<char>(1 << element % 8);
    const Data packed = codec == 2 ? with_lz4(bits) : with_zstd(bits);
    out += codec == 0 ? bits : big_endian(packed.size(), 4) + packed;
    done += bits.size();
  }
  return out + in.substr(done);
}

}  // namespace hst::test
