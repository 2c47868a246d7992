#include "io/phantom/encode_chunk.hpp"

#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "hst/error.hpp"
#include "io/codecs/filters.hpp"

namespace hst {
namespace {

using ByteVector = std::vector<std::byte>;

constexpr unsigned level = 1;  // Counts gain little from slower levels.
constexpr Index element_bytes = 2, block_bytes = 8 * kib;

ByteVector deflated(const ByteVector& samples) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  ByteVector out(libdeflate_zlib_compress_bound(compressor.get(), samples.size()));
  out.resize(libdeflate_zlib_compress(compressor.get(), samples.data(), samples.size(), out.data(), out.size()));
  if (out.empty()) throw Error("deflate cannot compress a chunk");
  return out;
}

ByteVector zstd_frame(const ByteVector& samples) {
  ByteVector out(ZSTD_compressBound(samples.size()));
  const std::size_t size = ZSTD_compress(out.data(), out.size(), samples.data(), samples.size(), level);
  if (ZSTD_isError(size) != 0) throw Error(concat("Zstandard cannot compress a chunk: ", ZSTD_getErrorName(size)));
  out.resize(size);
  return out;
}

// Bit 0 of every element, then bit 1 and so on. The number of elements is a multiple of 8.
void shuffle_bits(ConstBytes in, char* out) {
  const Index groups = std::ssize(in) / (8 * element_bytes);
  for (Index group = 0; group < groups; ++group)
    for (Index byte = 0; byte < element_bytes; ++byte) {
      std::uint64_t eight = 0;
      for (Index i = 0; i < 8; ++i)
        eight |= std::to_integer<std::uint64_t>(in[(8 * group + i) * element_bytes + byte]) << 8 * i;
      // The product gathers the lowest bit of each byte in the highest byte.
      for (Index bit = 0; bit < 8; ++bit)
        out[(8 * byte + bit) * groups + group] =
            static_cast<char>((eight >> bit & 0x0101010101010101U) * 0x0102040810204080U >> 56);
    }
}

ByteVector bitshuffled_lz4(const ByteVector& samples) {
  ByteVector out;
  const auto append = [&](ConstBytes bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); };
  const auto append_big_endian = [&](Index value, int bytes) {
    while (--bytes >= 0) out.push_back(static_cast<std::byte>(value >> 8 * bytes));
  };
  append_big_endian(std::ssize(samples), 8);
  append_big_endian(block_bytes, 4);
  std::array<char, block_bytes> shuffled{};
  std::array<char, LZ4_COMPRESSBOUND(block_bytes)> packed{};
  ConstBytes rest = samples;
  while (std::ssize(rest) >= 8 * element_bytes) {
    const int size = narrow<int>(std::min(block_bytes, std::ssize(rest) - std::ssize(rest) % (8 * element_bytes)));
    shuffle_bits(rest.first(size), shuffled.data());
    const int packed_size = LZ4_compress_default(shuffled.data(), packed.data(), size, packed.size());
    if (packed_size <= 0) throw Error("LZ4 cannot compress a chunk");
    append_big_endian(packed_size, 4);
    append(std::as_bytes(std::span(packed).first(packed_size)));
    rest = rest.subspan(size);
  }
  append(rest);
  return out;
}

}  // namespace

void declare_filter(const h5::Writer& writer, const h5::Handle& properties, Compression compression) {
  // HDF5 accepts a filter that it lacks only as an optional one.
  const auto declare = [&](ChunkFilter::Id id, const std::vector<unsigned>& parameters) {
    writer.check(H5Pset_filter(properties.get(), id, H5Z_FLAG_OPTIONAL, parameters.size(), parameters.data()));
  };
  if (compression == Compression::gzip) declare(ChunkFilter::deflate, {level});
  if (compression == Compression::zstd) declare(ChunkFilter::zstd, {level});
  if (compression != Compression::bitshuffle_lz4) return;
  constexpr unsigned default_block = 0, with_lz4 = 2;
  // Where the plug-in is installed, it puts its version and the element size in front by itself.
  if (h5::check(H5Zfilter_avail(ChunkFilter::bitshuffle), "cannot look for HDF5's plug-ins") > 0)
    declare(ChunkFilter::bitshuffle, {default_block, with_lz4});
  else
    declare(ChunkFilter::bitshuffle, {0, 4, element_bytes, default_block, with_lz4});
}

ByteVector encode_chunk(ByteVector samples, Compression compression) {
  if (compression == Compression::gzip) return deflated(samples);
  if (compression == Compression::zstd) return zstd_frame(samples);
  if (compression == Compression::bitshuffle_lz4) return bitshuffled_lz4(samples);
  return samples;
}

}  // namespace hst
