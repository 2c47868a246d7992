// One resolution of an OME-Zarr volume: an array of uncompressed chunks, each a file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/write/formats/format.hpp"

namespace hst {

// Chunks are blocks, for viewers that cut in any direction. Since they are not compressed, each slice has a fixed
// place in them, and threads write their slices side by side with no buffer for a whole chunk.
class ZarrLevel {
 public:
  // The shape is of one volume. A series has `volumes`, and its slices count through them all.
  ZarrLevel(std::string folder, std::optional<Index> volumes, const Shape& shape, SampleType type);

  const std::string& folder() const { return folder_; }
  const Shape& shape() const { return shape_; }
  const Shape& chunk() const { return chunk_; }
  Index planes() const { return volumes_.value_or(1) * shape_.planes; }
  Index bytes() const;

  void make_folders() const;
  void write(Index slice, Range rows, std::span<const std::byte> samples) const;
  void read(Index slice, Range rows, std::span<std::byte> samples) const;
  std::vector<StoredFile> files_of(Range slices) const;
  // What there is of it: its folder, or if that holds other things too, the largest pieces that do not.
  std::vector<std::string> own_entries() const;

  // Fills these rows with the means of the voxels of `finer` that each voxel covers: two along every halved axis.
  void average_from(const ZarrLevel& finer, Index slice, Range rows) const;

 private:
  struct Piece;
  std::vector<Piece> pieces(Index slice, Range rows) const;
  std::string folder_of(Index volume) const;
  Index chunk_bytes() const { return chunk_.size() * sample_bytes(type_); }

  std::string folder_;
  std::optional<Index> volumes_;
  Shape shape_, chunk_, grid_;
  SampleType type_;
};

}  // namespace hst
