// How a plane is cut into blocks, each of which is deflated by itself, and the job that does so on a device.
#pragma once

#include <algorithm>
#include <cstddef>

#include "hst/view.hpp"

namespace hst {

// Tiles are padded with zeros to one size, and hold byte 0 of all their samples, then byte 1 and so on.
// Strips are whole rows, as they lie in memory.
enum class BlockForm { tiles, strips };

// The last piece of a length is padded to full size, so equal pieces waste least.
constexpr Index even_cut(Index length, Index largest) { return ceil_div(length, ceil_div(length, largest)); }

// Blocks are numbered row by row.
struct BlockGrid {
  static constexpr Index tile_side = 256, strip_bytes = 256 * kib;

  BlockGrid(BlockForm block_form, Index plane_rows, Index plane_columns, Index bytes_a_sample)
      : form(block_form),
        rows(plane_rows),
        columns(plane_columns),
        sample_bytes(bytes_a_sample),
        block_rows(even_cut(
            rows, form == BlockForm::tiles ? tile_side : std::max<Index>(strip_bytes / (columns * sample_bytes), 1))),
        block_columns(form == BlockForm::tiles ? even_cut(columns, tile_side) : columns) {}

  BlockForm form;
  Index rows, columns, sample_bytes;
  Index block_rows, block_columns;

  HST_HD Index across() const { return ceil_div(columns, block_columns); }
  HST_HD Index down() const { return ceil_div(rows, block_rows); }
  HST_HD Index count() const { return across() * down(); }
  HST_HD Range rows_of(Index block) const { return Range{0, rows}.piece(block / across(), block_rows); }
  HST_HD Range columns_of(Index block) const { return Range{0, columns}.piece(block % across(), block_columns); }
  // Those whose last block is among these.
  Range rows_ended_by(Range blocks) const {
    return Range{blocks.begin / across() * block_rows, blocks.end / across() * block_rows}.within({0, rows});
  }
  HST_HD Index bytes_of_block(Index block) const {
    return (form == BlockForm::tiles ? block_rows : rows_of(block).size()) * block_columns * sample_bytes;
  }

  // A device codes a block in segments, each with Huffman codes of its own. Those of a tile keep to one byte of the
  // samples, and to whole rows.
  static constexpr Index segment_bytes = 16 * kib;
  HST_HD Index rows_a_segment() const { return segment_bytes / block_columns; }
  HST_HD Index segments_a_block() const {
    return form == BlockForm::tiles ? sample_bytes * ceil_div(block_rows, rows_a_segment())
                                    : ceil_div(bytes_of_block(0), segment_bytes);
  }
  // What does not shrink is stored, with 5 bytes before each segment. A stream adds 8.
  Index most_stream_bytes() const { return bytes_of_block(0) + 5 * segments_a_block() + 8; }
  Index scratch_bytes_a_block() const { return segments_a_block() * (segment_bytes + 32); }
};

// Makes a zlib stream of each block of each plane, and lays them one after another.
struct DeflateJob {
  BlockGrid grid;
  const std::byte* planes = nullptr;  // Without gaps.
  Index plane_count = 0;
  std::byte* streams = nullptr;
  // Where each stream starts in `streams`, and then where the last ends. The first is given.
  Index* starts = nullptr;
  std::byte* scratch = nullptr;
  Index scratch_bytes = 0;  // For one block at least.
};

}  // namespace hst
