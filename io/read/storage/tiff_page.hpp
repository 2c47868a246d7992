// What the tags of a TIFF's page say about its samples.
#pragma once

#include <optional>

#include "hst/sample_type.hpp"
#include "io/read/storage/tiff_reader.hpp"

namespace hst {

struct TiffPage {
  std::uint64_t directory = 0;
  Index first_plane = 0, planes = 1, rows = 0, columns = 0, bits = 0;
  SampleType type = SampleType::uint8;
  bool tiled = false;
  Index piece_planes = 1, piece_rows = 0, piece_columns = 0;  // Of a strip or tile.
  Index stored_bytes = 0;
  std::optional<Index> raw_offset;  // If its samples lie in the file as they are.

  Index piece_row_bytes() const { return ceil_div(piece_columns * bits, 8); }
  Index bytes() const { return planes * rows * columns * sample_bytes(type); }
  Index end_plane() const { return first_plane + planes; }
};

// The reader's current page. Throws if hst cannot read it, or if the file lacks some of it.
TiffPage read_page(const TiffReader& reader, Index first_plane);

}  // namespace hst
