// A stack put together from others: a virtual dataset, a folder of frames, a dataset for each frame.
#pragma once

#include <functional>
#include <optional>

#include "io/read/storage/stack.hpp"

namespace hst {

// `size` positions along an axis, in blocks that start `stride` apart.
struct Lattice {
  Index start = 0, size = 0, block = 1, stride = 1;

  Index position(Index number) const { return start + number / block * stride + number % block; }
  Index end() const { return size == 0 ? start : position(size - 1) + 1; }
  // How many of its positions lie below `limit`.
  Index count_below(Index limit) const;
  std::optional<Index> number_of(Index position) const;
};

struct LatticeBox {
  Lattice planes, rows;
  Range columns;
};

// A part of a source, and its place in the mosaic. Both have the same sizes.
struct Tile {
  Index source = 0;
  LatticeBox from, to;
};

// All of a source, from plane `first` of the mosaic on.
Tile whole_planes(Index source, Index first, const Shape& shape);

// Opens a source. It may be called again at any time, since only a limited number stay open.
using MosaicSource = std::function<StackPtr()>;

// Opens every source once. What a source lacks, and the place of one that
// cannot be opened or has another type, is missing; so are planes and rows that no tile touches. Other gaps, such as
// those between detector modules, read as `info.fill`. Where tiles overlap, the later one counts.
StackPtr open_mosaic(StackInfo info, std::vector<MosaicSource> sources, std::vector<Tile> tiles);

// How many files this process may have open.
Index open_file_limit();

}  // namespace hst
