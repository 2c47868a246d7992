// The chunks of HDF5's LZ4 and bitshuffle filters: a header, and then blocks that decode by themselves.
#pragma once

#include <optional>

#include "filters/codec/coded_block.hpp"
#include "io/codecs/filters.hpp"

namespace hst {

class BlockLayout {
 public:
  static constexpr Index most_header_bytes = 12, size_bytes = 4;

  // From the chunk's first bytes. A header that makes no sense is an Error.
  BlockLayout(const ChunkFilter& filter, ConstBytes start, Index chunk_bytes);

  Index header_bytes() const { return header_bytes_; }
  // Decoded. The last blocks may be shorter.
  Index block_bytes() const { return std::min(block_bytes_, chunk_bytes_); }
  Range bytes_of(Index block) const;
  // Those that hold some of these bytes.
  Range blocks_in(Range bytes) const;
  // Whether its coded size comes before it. If not, that is its decoded size.
  bool has_size(Index block) const { return header_bytes_ > 0 && !is_tail(block); }

  void decode(Index block, ConstBytes coded, Bytes out, Scratch& scratch) const;

  bool suits_device() const;
  // All of it but its places.
  CodedBlock for_device(Index block, ConstBytes coded) const;

 private:
  // Bitshuffle leaves the elements after the last eight as they are.
  bool is_tail(Index block) const { return block * block_bytes_ >= coded_end_; }
  bool is_stored(Index block, ConstBytes coded) const;

  Index chunk_bytes_, coded_end_, header_bytes_ = 0, block_bytes_ = 0;
  Index element_bytes_ = 0;  // Of bitshuffle.
  ChunkFilter::Inner inner_ = ChunkFilter::Inner::lz4;
};

// Decodes the blocks of a whole stored chunk that hold the bytes wanted, into their places in `out`.
void decode_some_blocks(const ChunkFilter& filter, ConstBytes stored, Bytes out, Range wanted, Scratch& scratch);

}  // namespace hst
