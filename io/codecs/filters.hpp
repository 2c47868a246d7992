// Decoders of HDF5's chunk filters, which need neither its lock nor its plug-ins.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/codecs/scratch.hpp"

namespace hst {

struct ChunkFilter {
  // The numbers that The HDF Group has registered.
  enum Id {
    deflate = 1,
    shuffle = 2,
    fletcher32 = 3,
    lzf = 32000,
    blosc = 32001,
    lz4 = 32004,
    bitshuffle = 32008,
    zstd = 32015
  };

  // What bitshuffle compresses its blocks with.
  enum class Inner : unsigned { none = 0, lz4 = 2, zstd = 3 };

  int id = 0;
  std::vector<unsigned> parameters;
  std::string stored_name;

  std::string name() const;
  unsigned parameter(std::size_t position) const { return position < parameters.size() ? parameters[position] : 0; }
  Inner inner() const { return id == bitshuffle ? Inner{parameter(4)} : Inner::none; }
};

// In the order in which they were applied.
using FilterPipeline = std::vector<ChunkFilter>;

bool can_decode(const FilterPipeline& pipeline);
// Whether a chunk consists of blocks, of which only those wanted need decoding.
bool decodes_in_parts(const FilterPipeline& pipeline);

// Undoes the filters whose bits in `skipped` are clear, and fills all of `out` or throws an Error that says what is
// wrong with the chunk. `stored` may lie in `scratch.stored`, and `out` must not lie in the scratch.
void decode_chunk(const FilterPipeline& pipeline, std::uint32_t skipped, ConstBytes stored, Bytes out,
                  Scratch& scratch);

// The same, with the result somewhere in `stored` or the scratch. Only its `wanted` bytes are sure to be set.
ConstBytes decode_chunk(const FilterPipeline& pipeline, std::uint32_t skipped, ConstBytes stored, Index chunk_bytes,
                        Range wanted, Scratch& scratch);

}  // namespace hst
