// The blocks of an output, to and from zlib streams on the host.
#pragma once

#include <vector>

#include "filters/codec/blocks.hpp"
#include "io/codecs/scratch.hpp"

namespace hst {

// `rows` are the plane's rows that these blocks lie in, whole. The blocks are those from `first` to the right edge.
std::vector<std::vector<std::byte>> deflate_blocks(const BlockGrid& grid, Index first, ConstBytes rows);

// Fills the block's part of `samples`, which are these rows of the plane. A stream that is not the block's is an Error.
void inflate_block(const BlockGrid& grid, Index block, ConstBytes stream, Range rows, Bytes samples, Scratch& scratch);

}  // namespace hst
