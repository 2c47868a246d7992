#include "io/write/formats/zarr_layout.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "io/base/paths.hpp"

namespace hst {
namespace {

// A file takes one writer at a time, so even shards are many to a slice.
constexpr Shape most_tiles_a_chunk{32, 1, 1}, most_tiles_a_shard{64, 2, 2};

// Adds `path` if `collect(name)` says that each thing in it is wholly the level's, in place of what that added.
template <class Collect>
bool collect_whole(const std::string& path, bool is_folder, std::vector<std::string>& entries, const Collect& collect) {
  if (!paths::exists(path) || paths::is_folder(path) != is_folder) return false;
  const std::size_t before = entries.size();
  bool is_whole = true;
  for (const std::string& name : paths::names_in(path)) is_whole = collect(name) && is_whole;
  if (!is_whole) return false;
  entries.resize(before);
  entries.push_back(path);
  return true;
}

// `counts` has the files along each dimension that lies below `folder`.
bool collect_numbered(const std::string& folder, const std::string& name, std::span<const Index> counts,
                      std::vector<std::string>& entries) {
  const Index number = std::strtoll(name.c_str(), nullptr, 10);
  const std::string path = concat(folder, '/', name);
  return name == to_text(number) && number >= 0 && number < counts[0] &&
         collect_whole(path, counts.size() > 1, entries, [&](const std::string& inner) {
           return collect_numbered(path, inner, counts.subspan(1), entries);
         });
}

}  // namespace

ZarrLayout::ZarrLayout(std::string folder, std::optional<Index> volumes, const Shape& shape, const Form& form)
    : folder_(std::move(folder)),
      volumes_(volumes),
      shape_(shape),
      form_(form),
      grid_(BlockForm::tiles, shape.rows, shape.columns, sample_bytes(form.type)) {
  const Shape& most = form.is_sharded ? most_tiles_a_shard : most_tiles_a_chunk;
  tiles_ = {even_cut(shape.planes, most.planes), std::min(grid_.down(), most.rows),
            std::min(grid_.across(), most.columns)};
  files_ = {ceil_div(shape.planes, tiles_.planes), ceil_div(grid_.down(), tiles_.rows),
            ceil_div(grid_.across(), tiles_.columns)};
}

ZarrLayout::Place ZarrLayout::place_of(Index slice, Index block) const {
  const Index z = slice % shape_.planes, y = block / grid_.across(), x = block % grid_.across();
  const Index layer = slice / shape_.planes * files_.planes + z / tiles_.planes;
  const Index file = (layer * files_.rows + y / tiles_.rows) * files_.columns + x / tiles_.columns;
  const auto number_among = [&](const Shape& tiles) {
    return (z % tiles_.planes * tiles.rows + y % tiles_.rows) * tiles.columns + x % tiles_.columns;
  };
  return {file, number_among(tiles_), number_among(tiles_in(file)) * tile_bytes()};
}

Shape ZarrLayout::tiles_in(Index file) const {
  return {tiles_.planes, Range{0, grid_.down()}.piece(file / files_.columns % files_.rows, tiles_.rows).size(),
          Range{0, grid_.across()}.piece(file % files_.columns, tiles_.columns).size()};
}

std::string ZarrLayout::path_of(Index file) const {
  const Index row = file / files_.columns, layer = row / files_.rows;
  return concat(chunk_folder(), volumes_ ? concat('/', layer / files_.planes) : "", '/', layer % files_.planes, '/',
                row % files_.rows, '/', file % files_.columns);
}

void ZarrLayout::make_folders() const {
  paths::make_folder(folder_);
  paths::make_folder(chunk_folder());
  for (Index file = 0; file < file_count(); file += files_.columns) {
    const std::string row = paths::folder_of(path_of(file)), layer = paths::folder_of(row);
    if (file % files_.size() == 0) paths::make_folder(paths::folder_of(layer));
    if (file % (files_.rows * files_.columns) == 0) paths::make_folder(layer);
    paths::make_folder(row);
  }
}

Json ZarrLayout::sizes(Index volumes, const Shape& shape) const {
  return volumes_ ? Json{volumes, shape.planes, shape.rows, shape.columns}
                  : Json{shape.planes, shape.rows, shape.columns};
}

Json ZarrLayout::metadata(const std::vector<std::string>& axis_names) const {
  Json json = form_.is_sharded ? metadata_of_shards(axis_names) : Json{{"zarr_format", 2}};
  json["shape"] = sizes(volumes_.value_or(1), shape_);
  json["fill_value"] = is_integer(form_.type) ? Json(0) : Json("NaN");
  if (form_.is_sharded) return json;
  json["chunks"] = sizes(1, {tiles_.planes, grid_.block_rows, grid_.block_columns});
  json["dtype"] = concat(grid_.sample_bytes == 1 ? '|' : '<', name_of(form_.type).front(), grid_.sample_bytes);
  json["compressor"] = nullptr;
  if (form_.is_deflated)
    json["compressor"] = {
        {"id", "blosc"}, {"cname", "zlib"}, {"clevel", 1}, {"shuffle", 1}, {"blocksize", tile_bytes()}};
  json["filters"] = nullptr;
  json["order"] = "C";
  json["dimension_separator"] = "/";
  return json;
}

Json ZarrLayout::metadata_of_shards(const std::vector<std::string>& axis_names) const {
  const auto named = [](const char* name, const Json& configuration) {
    return Json{{"name", name}, {"configuration", configuration}};
  };
  const Json as_bytes = named("bytes", {{"endian", "little"}});
  Json codecs = Json::array({as_bytes});
  if (form_.is_deflated)
    codecs.push_back(named("blosc", {{"cname", "zlib"},
                                     {"clevel", 1},
                                     {"shuffle", "shuffle"},
                                     {"typesize", grid_.sample_bytes},
                                     {"blocksize", tile_bytes()}}));
  const Shape shard{tiles_.planes, tiles_.rows * grid_.block_rows, tiles_.columns * grid_.block_columns};
  return {
      {"zarr_format", 3},
      {"node_type", "array"},
      {"data_type", name_of(form_.type)},
      {"dimension_names", axis_names},
      {"chunk_grid", named("regular", {{"chunk_shape", sizes(1, shard)}})},
      {"chunk_key_encoding", named("default", {{"separator", "/"}})},
      {"codecs",
       Json::array({named("sharding_indexed", {{"chunk_shape", sizes(1, {1, grid_.block_rows, grid_.block_columns})},
                                               {"codecs", codecs},
                                               {"index_codecs", Json::array({as_bytes, {{"name", "crc32c"}}})},
                                               {"index_location", "end"}})})}};
}

std::vector<std::string> ZarrLayout::own_entries() const {
  std::vector<std::string> entries;
  const std::array all_counts{volumes_.value_or(1), files_.planes, files_.rows, files_.columns};
  const auto collect_chunks = [&](const std::string& name) {
    return collect_numbered(chunk_folder(), name, std::span(all_counts).subspan(volumes_ ? 0 : 1), entries);
  };
  collect_whole(folder_, true, entries, [&](const std::string& name) {
    const std::string path = concat(folder_, '/', name);
    if (path == metadata_path()) return collect_whole(path, false, entries, collect_chunks);
    return form_.is_sharded ? path == chunk_folder() && collect_whole(path, true, entries, collect_chunks)
                            : collect_chunks(name);
  });
  return entries;
}

}  // namespace hst
