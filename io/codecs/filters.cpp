#include "io/codecs/filters.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "io/codecs/block_layout.hpp"
#include "io/codecs/decoding.hpp"
#include "io/codecs/shuffle.hpp"

namespace hst {
namespace {

using decoding::Cursor;
using decoding::require;

constexpr Index checksum_bytes = 4;

void decode_deflate(const ChunkFilter&, ConstBytes in, Bytes out, Scratch& scratch) {
  if (!scratch.deflate) scratch.deflate = {libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!scratch.deflate) throw std::bad_alloc();
  require(libdeflate_zlib_decompress(scratch.deflate.get(), in.data(), in.size(), out.data(), out.size(), nullptr) ==
              LIBDEFLATE_SUCCESS,
          "its deflate stream is broken");
}

void decode_zstd(const ChunkFilter&, ConstBytes in, Bytes out, Scratch& scratch) {
  decoding::decode_zstd_frame(in, out, scratch);
}

void decode_blosc(const ChunkFilter&, ConstBytes in, Bytes out, Scratch&) {
  std::size_t bytes = 0;
  require(blosc_cbuffer_validate(in.data(), in.size(), &bytes) == 0 && bytes == out.size() &&
              blosc_decompress_ctx(in.data(), out.data(), out.size(), 1) == std::ssize(out),
          "its Blosc data is broken");
}

void decode_all_blocks(const ChunkFilter& filter, ConstBytes in, Bytes out, Scratch& scratch) {
  decode_some_blocks(filter, in, out, {0, std::ssize(out)}, scratch);
}

void decode_lzf(const ChunkFilter&, ConstBytes in, Bytes out, Scratch&) {
  // Runs are short, so a copy of a fixed size that overshoots is the fastest, where there is room for it.
  constexpr std::size_t longest_literal = 32, short_match = 16;
  Cursor cursor{in};
  std::size_t done = 0;
  while (!cursor.rest.empty()) {
    const std::size_t control = cursor.big_endian(1), room = out.size() - done;
    std::byte* const to = out.data() + done;
    if (control < longest_literal) {
      const bool may_overshoot = room >= longest_literal && cursor.rest.size() >= longest_literal;
      const ConstBytes literals = cursor.take(control + 1);
      require(literals.size() <= room);
      may_overshoot ? std::memcpy(to, literals.data(), longest_literal)
                    : std::memcpy(to, literals.data(), literals.size());
      done += literals.size();
      continue;
    }
    const std::size_t length = (control >> 5) + 2 + (control >> 5 == 7 ? cursor.big_endian(1) : 0);
    const std::size_t distance = ((control & 31) << 8) + cursor.big_endian(1) + 1;
    require(distance <= done && length <= room, "its LZF stream is broken");
    const std::byte* const from = to - distance;
    if (length <= short_match && distance >= short_match && room >= short_match)
      std::memcpy(to, from, short_match);
    else
      for (std::size_t i = 0; i < length; ++i) to[i] = from[i];
    done += length;
  }
  require(done == out.size());
}

void decode_shuffle(const ChunkFilter& filter, ConstBytes in, Bytes out, Scratch&) {
  require(in.size() == out.size());
  unshuffle_bytes(in, std::max(filter.parameter(0), 1U), out);
}

std::uint32_t fletcher32(ConstBytes bytes) {
  // The sums go through 64 bits, and blocks of words are short enough for sums within one to fit 32.
  constexpr std::size_t block_words = 256;
  const auto* const data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const auto reduced = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  std::uint64_t low = 0, high = 0;
  for (std::size_t first = 0; first < bytes.size() / 2; first += block_words) {
    const auto words = static_cast<std::uint32_t>(std::min(block_words, bytes.size() / 2 - first));
    std::uint32_t sum = 0, weighted_sum = 0;
    for (std::size_t i = 0; i < words; ++i) {
      const auto word = static_cast<std::uint16_t>(data[2 * (first + i)] << 8 | data[2 * (first + i) + 1]);
      sum += word;
      weighted_sum += std::uint32_t{word} * static_cast<std::uint16_t>(words - i);
    }
    high = reduced(high + low * words + weighted_sum);
    low = reduced(low + sum);
  }
  if (bytes.size() % 2 != 0) {
    low = reduced(low + (data[bytes.size() - 1] << 8));
    high = reduced(high + low);
  }
  return static_cast<std::uint32_t>(high << 16 | low);
}

ConstBytes without_checksum(ConstBytes in) {
  require(std::ssize(in) >= checksum_bytes, "it ends too early");
  const ConstBytes data = in.first(in.size() - checksum_bytes);
  const auto stored = static_cast<std::uint32_t>(Cursor{in.last(checksum_bytes)}.big_endian(checksum_bytes));
  require(__builtin_bswap32(stored) == fletcher32(data), "its Fletcher-32 checksum is wrong");
  return data;
}

struct Codec {
  ChunkFilter::Id id;
  const char* name;
  void (*decode)(const ChunkFilter&, ConstBytes in, Bytes out, Scratch&);
};

constexpr Codec codecs[] = {{ChunkFilter::deflate, "deflate", decode_deflate},
                            {ChunkFilter::shuffle, "shuffle", decode_shuffle},
                            {ChunkFilter::fletcher32, "Fletcher-32", nullptr},
                            {ChunkFilter::lzf, "LZF", decode_lzf},
                            {ChunkFilter::blosc, "Blosc", decode_blosc},
                            {ChunkFilter::lz4, "LZ4", decode_all_blocks},
                            {ChunkFilter::bitshuffle, "bitshuffle", decode_all_blocks},
                            {ChunkFilter::zstd, "Zstandard", decode_zstd}};

const Codec* find_codec(int id) {
  for (const Codec& codec : codecs)
    if (codec.id == id) return &codec;
  return nullptr;
}

bool compresses(const ChunkFilter& filter) {
  if (filter.id == ChunkFilter::bitshuffle) return filter.inner() != ChunkFilter::Inner::none;
  return filter.id != ChunkFilter::shuffle && filter.id != ChunkFilter::fletcher32;
}

// Goes back and forth between two buffers. The last step writes into `out` if there is one.
ConstBytes undo_filters(const FilterPipeline& pipeline, std::uint32_t skipped, ConstBytes data, Index chunk_bytes,
                        Bytes out, Scratch& scratch) {
  const auto is_applied = [&](Index step) { return (skipped >> step & 1U) == 0; };
  GrowingBuffer *next = &scratch.decoded, *other = &scratch.stored;
  for (Index step = std::ssize(pipeline) - 1; step >= 0; --step) {
    const ChunkFilter& filter = pipeline[step];
    if (!is_applied(step)) continue;
    if (filter.id == ChunkFilter::fletcher32) {
      data = without_checksum(data);
      continue;
    }
    Index bytes = chunk_bytes;
    bool is_last = true;
    for (Index earlier = 0; earlier < step; ++earlier) {
      if (!is_applied(earlier)) continue;
      is_last = false;
      if (pipeline[earlier].id == ChunkFilter::fletcher32) bytes += checksum_bytes;
    }
    if (!compresses(filter)) bytes = std::ssize(data);
    const Bytes result = is_last && std::ssize(out) == bytes ? out : next->get(bytes);
    find_codec(filter.id)->decode(filter, data, result, scratch);
    data = result;
    std::swap(next, other);
  }
  require(std::ssize(data) == chunk_bytes);
  return data;
}

}  // namespace

void decoding::decode_zstd_frame(ConstBytes in, Bytes out, Scratch& scratch) {
  if (!scratch.zstd) scratch.zstd = {ZSTD_createDCtx(), ZSTD_freeDCtx};
  if (!scratch.zstd) throw std::bad_alloc();
  require(ZSTD_decompressDCtx(scratch.zstd.get(), out.data(), out.size(), in.data(), in.size()) == out.size(),
          "its Zstandard frame is broken");
}

std::string ChunkFilter::name() const {
  const Codec* const codec = find_codec(id);
  if (codec == nullptr) return concat("filter ", id, stored_name.empty() ? "" : " (" + stored_name + ")");
  if (id != bitshuffle || !compresses(*this)) return codec->name;
  return concat(codec->name, inner() == Inner::lz4 ? " with LZ4" : " with Zstandard");
}

bool can_decode(const FilterPipeline& pipeline) {
  const auto is_known = [](const ChunkFilter& filter) {
    using Inner = ChunkFilter::Inner;
    return find_codec(filter.id) != nullptr &&
           (filter.inner() == Inner::none || filter.inner() == Inner::lz4 || filter.inner() == Inner::zstd);
  };
  // Between two compressors the size is unknown. A chunk's mask has 32 bits.
  return std::ranges::all_of(pipeline, is_known) && std::ranges::count_if(pipeline, compresses) <= 1 &&
         pipeline.size() <= 32;
}

bool decodes_in_parts(const FilterPipeline& pipeline) {
  return pipeline.size() == 1 && (pipeline[0].id == ChunkFilter::lz4 || pipeline[0].id == ChunkFilter::bitshuffle);
}

void decode_chunk(const FilterPipeline& pipeline, std::uint32_t skipped, ConstBytes stored, Bytes out,
                  Scratch& scratch) {
  const ConstBytes result = undo_filters(pipeline, skipped, stored, std::ssize(out), out, scratch);
  if (result.data() != out.data()) decoding::copy_bytes(result, out);
}

ConstBytes decode_chunk(const FilterPipeline& pipeline, std::uint32_t skipped, ConstBytes stored, Index chunk_bytes,
                        Range wanted, Scratch& scratch) {
  if (!decodes_in_parts(pipeline) || skipped != 0)
    return undo_filters(pipeline, skipped, stored, chunk_bytes, {}, scratch);
  const Bytes out = scratch.decoded.get(chunk_bytes);
  decode_some_blocks(pipeline[0], stored, out, wanted, scratch);
  return out;
}

}  // namespace hst
