// One resolution of an OME-Zarr volume.
#pragma once

#include <memory>

#include "io/write/formats/zarr_layout.hpp"

namespace hst {

class DeflatedPlanes;

// Each slice's tile has a place of its own in a file, or an entry in its table, so threads write their slices side by
// side with no buffer for a whole chunk.
class ZarrLevel {
 public:
  explicit ZarrLevel(ZarrLayout layout);

  const ZarrLayout& layout() const { return layout_; }
  // Null unless it is compressed.
  const DeflatedPlanes* deflated() const { return deflated_.get(); }

  void write(Index slice, Range rows, std::span<const std::byte> samples) const;
  void read(Index slice, Range rows, std::span<std::byte> samples) const;
  std::vector<StoredFile> files_of(Range slices) const;

  // Once all slices are there, a shard ends in the index of its chunks.
  void close_shards() const;
  std::vector<StoredFile> closed_files() const;

  // Fills these rows with the means of the voxels of `finer` that each voxel covers: two along every halved axis.
  void average_from(const ZarrLevel& finer, Index slice, Range rows) const;

 private:
  struct Piece;
  std::vector<Piece> pieces(Index slice, Range rows) const;

  ZarrLayout layout_;
  std::shared_ptr<const DeflatedPlanes> deflated_;
};

}  // namespace hst
