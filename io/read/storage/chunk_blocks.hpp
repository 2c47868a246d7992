// Reads some blocks of one chunk from its file, and no others.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "io/base/file.hpp"
#include "io/codecs/block_layout.hpp"

namespace hst {

// A block can be found only from the size of the one before, so it remembers where some of those that it passes start.
// Many threads may use it at once. A chunk that breaks its format is an Error.
class ChunkBlocks {
 public:
  static constexpr Index window_bytes = 256 * kib;

  // `place` is the chunk's bytes in the file, which must outlive this.
  ChunkBlocks(const File& file, Range place, const ChunkFilter& filter, Index chunk_bytes);

  const BlockLayout& layout() const { return layout_; }

  // `visit` must leave `scratch.stored` alone.
  void for_each(Range blocks, Scratch& scratch, const std::function<void(Index block, ConstBytes coded)>& visit) const;

 private:
  // Where the block starts in the chunk.
  Index find(Index block) const;
  void remember(Index block, Index start) const;

  const File& file_;
  Range place_;
  BlockLayout layout_;
  Index block_count_, blocks_a_mark_;
  mutable std::vector<std::atomic<std::uint32_t>> marks_;  // 0 until it is known.
};

}  // namespace hst
