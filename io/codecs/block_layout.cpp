#include "io/codecs/block_layout.hpp"

#include <lz4.h>

#include "io/codecs/decoding.hpp"
#include "io/codecs/shuffle.hpp"

namespace hst {
namespace {

using decoding::require;

void decode_lz4_block(ConstBytes in, Bytes out) {
  require(LZ4_decompress_safe(reinterpret_cast<const char*>(in.data()), reinterpret_cast<char*>(out.data()),
                              narrow<int>(std::ssize(in)), narrow<int>(std::ssize(out))) == std::ssize(out),
          "an LZ4 block is broken");
}

}  // namespace

BlockLayout::BlockLayout(const ChunkFilter& filter, ConstBytes start, Index chunk_bytes)
    : chunk_bytes_(chunk_bytes), coded_end_(chunk_bytes) {
  if (filter.id == ChunkFilter::bitshuffle) {
    element_bytes_ = filter.parameter(2);
    inner_ = filter.inner();
    require(element_bytes_ > 0 && chunk_bytes % element_bytes_ == 0, "its element size is wrong");
    coded_end_ -= chunk_bytes % (8 * element_bytes_);
  }
  if (inner_ != ChunkFilter::Inner::none) {
    decoding::Cursor cursor{start};
    require(cursor.big_endian(8) == static_cast<std::uint64_t>(chunk_bytes));
    block_bytes_ = static_cast<Index>(cursor.big_endian(4));
    header_bytes_ = most_header_bytes;
  }
  if (element_bytes_ > 0) {
    Index elements = header_bytes_ > 0 ? block_bytes_ / element_bytes_ : filter.parameter(3);
    if (elements == 0) elements = std::max<Index>(128, 8192 / element_bytes_ / 8 * 8);
    require(elements % 8 == 0, "its block size is no multiple of 8");
    block_bytes_ = elements * element_bytes_;
  }
  require(block_bytes_ > 0, "its block size is 0");
}

Range BlockLayout::bytes_of(Index block) const {
  return is_tail(block) ? Range{coded_end_, chunk_bytes_} : Range{0, coded_end_}.piece(block, block_bytes_);
}

Range BlockLayout::blocks_in(Range bytes) const {
  const auto block_at = [&](Index byte) {
    return byte < coded_end_ ? byte / block_bytes_ : ceil_div(coded_end_, block_bytes_);
  };
  return bytes.empty() ? Range{} : Range{block_at(bytes.begin), block_at(bytes.end - 1) + 1};
}

bool BlockLayout::is_stored(Index block, ConstBytes coded) const {
  return element_bytes_ > 0 ? !has_size(block) : std::ssize(coded) == bytes_of(block).size();
}

void BlockLayout::decode(Index block, ConstBytes coded, Bytes out, Scratch& scratch) const {
  const bool is_shuffled = element_bytes_ > 0 && !is_tail(block);
  if (!is_stored(block, coded)) {
    const Bytes decoded = is_shuffled ? scratch.block.get(std::ssize(out)) : out;
    inner_ == ChunkFilter::Inner::lz4 ? decode_lz4_block(coded, decoded)
                                      : decoding::decode_zstd_frame(coded, decoded, scratch);
    coded = decoded;
  } else if (!is_shuffled) {
    decoding::copy_bytes(coded, out);
  }
  if (is_shuffled) unshuffle_bits(coded, element_bytes_, out, scratch.block_planes);
}

bool BlockLayout::suits_device() const {
  return inner_ != ChunkFilter::Inner::zstd && block_bytes() <= largest_device_block;
}

CodedBlock BlockLayout::for_device(Index block, ConstBytes coded) const {
  return {.bytes = narrow<std::int32_t>(bytes_of(block).size()),
          .shuffled_bytes = is_tail(block) ? 0 : narrow<std::int32_t>(element_bytes_),
          .is_lz4 = !is_stored(block, coded)};
}

void decode_some_blocks(const ChunkFilter& filter, ConstBytes stored, Bytes out, Range wanted, Scratch& scratch) {
  const BlockLayout layout(filter, stored, std::ssize(out));
  decoding::Cursor cursor{stored.subspan(layout.header_bytes())};
  const Range blocks = layout.blocks_in(wanted);
  for (Index block = 0; block < blocks.end; ++block) {
    const Range bytes = layout.bytes_of(block);
    const ConstBytes coded =
        cursor.take(layout.has_size(block) ? cursor.big_endian(BlockLayout::size_bytes) : bytes.size());
    if (blocks.contains(block)) layout.decode(block, coded, out.subspan(bytes.begin, bytes.size()), scratch);
  }
}

}  // namespace hst
