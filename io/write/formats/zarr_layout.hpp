// Which file holds which tiles of one resolution of an OME-Zarr volume, and what the array's metadata say of that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/base/json_text.hpp"
#include "io/write/formats/format.hpp"

namespace hst {

// In version 0.4 a file is a chunk: one tile of many slices, for viewers that cut in any direction. In 0.5 it is a
// shard, with a chunk for each tile of each of its slices. Compressed, a tile is a block in Blosc's container, the one
// form of shuffled bytes that every reader of Zarr knows.
class ZarrLayout {
 public:
  struct Form {
    SampleType type = SampleType::uint8;
    bool is_sharded = false, is_deflated = false;
  };

  // The shape is of one volume. A series has `volumes`, and its slices count through them all.
  ZarrLayout(std::string folder, std::optional<Index> volumes, const Shape& shape, const Form& form);

  const Shape& shape() const { return shape_; }
  const Form& form() const { return form_; }
  const BlockGrid& grid() const { return grid_; }
  Index planes() const { return volumes_.value_or(1) * shape_.planes; }
  // Those of a file.
  const Shape& tiles() const { return tiles_; }
  Index tile_bytes() const { return grid_.bytes_of_block(0); }
  Index file_count() const { return volumes_.value_or(1) * files_.size(); }

  struct Place {
    Index file, tile;
    Index plain_offset;  // A shard at the volume's edge has no room for tiles beyond it.
  };
  Place place_of(Index slice, Index block) const;
  // Those that it has room for.
  Shape tiles_in(Index file) const;
  Index plain_bytes_of(Index file) const { return tiles_in(file).size() * tile_bytes(); }
  std::string path_of(Index file) const;
  void make_folders() const;

  std::string metadata_path() const { return folder_ + (form_.is_sharded ? "/zarr.json" : "/.zarray"); }
  Json metadata(const std::vector<std::string>& axis_names) const;

  // What there is of it: its folder, or if that holds other things too, the largest pieces that do not.
  std::vector<std::string> own_entries() const;

 private:
  std::string chunk_folder() const { return form_.is_sharded ? folder_ + "/c" : folder_; }
  Json sizes(Index volumes, const Shape& shape) const;
  Json metadata_of_shards(const std::vector<std::string>& axis_names) const;

  std::string folder_;
  std::optional<Index> volumes_;
  Shape shape_;
  Form form_;
  BlockGrid grid_;
  Shape tiles_, files_;
};

}  // namespace hst
