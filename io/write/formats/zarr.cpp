// OME-Zarr 0.4 or 0.5, with a pyramid of halved resolutions.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/devices/host.hpp"
#include "filters/base/ranges.hpp"
#include "filters/base/thread_pool.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/deflated_planes.hpp"
#include "io/write/formats/zarr_axes.hpp"
#include "io/write/formats/zarr_level.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

// Files of another run are known by its record alone.
Delivery pyramid_of(const Json& record) {
  const auto sizes = record.at("shape").get<std::vector<Index>>();
  const bool is_solid = record.contains("settings") && record.at("slice_step") == 1 && !record.contains("sweep") &&
                        !record.contains("slice_axis") && !record.contains("projections");
  return Delivery::pyramid({sizes.end()[-3], sizes.end()[-2], sizes.back()}, is_solid);
}

// None if the record has no believable shape.
std::vector<ZarrLevel> levels_in(const std::string& folder, const Json& record, SampleType type) {
  const auto sizes = record.at("shape").get<std::vector<Index>>();
  if (sizes.size() < 3 || sizes.size() > 4 || std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > INT32_MAX)
    return {};
  const std::optional<Index> volumes = sizes.size() == 4 ? std::optional(sizes[0]) : std::nullopt;
  const ZarrLayout::Form form{type, record.value(Json::json_pointer("/settings/zarr-version"), "") == "0.5",
                              record.contains("tolerance")};
  const Delivery pyramid = pyramid_of(record);
  std::vector<ZarrLevel> levels;
  for (Index level = 0; level < pyramid.levels; ++level)
    levels.emplace_back(ZarrLayout(concat(folder, '/', level), volumes,
                                   pyramid.shape_at(level, {sizes.end()[-3], sizes.end()[-2], sizes.back()}), form));
  return levels;
}

// Of the group, in either version.
Json attributes_of(const std::string& folder) {
  const auto parsed = [](const std::string& path) {
    return Json::parse(paths::exists(path) ? paths::read_file(path) : "", nullptr, false);
  };
  const Json group = parsed(folder + "/zarr.json");
  return group.contains("attributes") ? group["attributes"] : parsed(folder + "/.zattrs");
}

std::vector<std::string> group_files(const std::string& folder, const ZarrLevel& level) {
  if (level.layout().form().is_sharded) return {folder + "/zarr.json"};
  return {folder + "/.zattrs", folder + "/.zgroup"};
}

class ZarrStore : public Store {
 public:
  explicit ZarrStore(StoreRequest request)
      : request_(std::move(request)),
        volume_(request_.volume),
        levels_(levels_in(request_.path, Json::parse(request_.record), volume_.type)),
        delivery_(pyramid_of(Json::parse(request_.record))) {
    if (volume_.tolerance) delivery_.blocks = BlockForm::tiles;
    for (const ZarrLevel& level : levels_) was_given_.emplace_back(level.layout().planes());
  }

  Index bytes() const override {
    Index total = 4 * std::ssize(request_.record);
    for (const ZarrLevel& level : levels_) {
      const ZarrLayout& layout = level.layout();
      const Index plain = volume_.volumes() * round_up(layout.shape().planes, layout.tiles().planes) *
                          layout.grid().count() * layout.tile_bytes();
      total +=
          (volume_.tolerance ? DeflatedPlanes::least_bytes(plain) : plain) + layout.file_count() * 4 * kib + 16 * kib;
    }
    return total;
  }

  void create() override {
    paths::make_folder(request_.path);
    for (const ZarrLevel& level : levels_) level.layout().make_folders();
  }

  void open(File::Mode mode) override {
    if (mode != File::Mode::read) create();
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    levels_[0].write(slice, rows, samples);
  }

  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    levels_[0].read(slice, rows, samples);
  }

  Delivery delivery() const override { return delivery_; }

  void write_coarse(Index level, Index slice, Range rows, std::span<const std::byte> samples) override {
    levels_.at(level).write(take_plane(level, slice), rows, samples);
  }

  void write_blocks(Index level, Index slice, Index first_block, DeliverySink::Streams streams) override {
    levels_.at(level).deflated()->write_blocks(take_plane(level, slice), first_block, streams);
  }

  // No coarse plane is known to be whole.
  void drop_all_but(const std::vector<Range>& kept) const override {
    for (const ZarrLevel& level : levels_)
      if (level.deflated() != nullptr)
        level.deflated()->drop_all_but(&level == levels_.data() ? kept : std::vector<Range>());
  }

  std::vector<StoredFile> files_of(Range slices) const override { return levels_[0].files_of(slices); }

  std::vector<Range> blocks() const override { return blocks_of(volume_, levels_[0].layout().tiles().planes); }

  // Missing chunks read as zeros, so only a whole volume gets the files that let a reader open it.
  void complete(const Observer& observer) override {
    average_the_rest(observer);
    const auto write_json = [&](const std::string& path, const Json& json) {
      File(path, File::Mode::create).write_at(0, paths::bytes_of_text(json_text(json, 2) + '\n'));
    };
    std::vector<std::string> axis_names;
    for (const ZarrAxis& axis : zarr_axes(volume_)) axis_names.push_back(axis.name);
    for (const ZarrLevel& level : levels_) {
      level.close_shards();
      write_json(level.layout().metadata_path(), level.layout().metadata(axis_names));
    }
    const std::vector<std::string> files = group_files(request_.path, levels_[0]);
    if (is_sharded())
      return write_json(files[0], {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes()}});
    write_json(files[0], attributes());
    write_json(files[1], {{"zarr_format", 2}});
  }

  std::vector<StoredFile> completing_files() const override {
    std::vector<StoredFile> files;
    for (const std::string& path : group_files(request_.path, levels_[0])) files.push_back({path, 1});
    for (const ZarrLevel& level : levels_) {
      files.push_back({level.layout().metadata_path(), 1});
      if (&level != levels_.data() || is_sharded()) std::ranges::copy(level.closed_files(), std::back_inserter(files));
    }
    return files;
  }

 private:
  bool is_sharded() const { return levels_[0].layout().form().is_sharded; }

  // The plane of a level that starts at this slice. It counts as given from now on.
  Index take_plane(Index level, Index slice) {
    const Index depth = volume_.slices_a_volume();
    const Index plane = slice / depth * levels_[level].layout().shape().planes + slice % depth / delivery_.span(level);
    was_given_[level].at(plane) = 1;
    return plane;
  }

  // A device gives the coarse planes that lie within a slab of this run.
  void average_the_rest(const Observer& observer) const {
    constexpr Index most_threads = 16;
    const Settings settings = volume_.settings.value_or(Settings{});
    const std::thread::id caller = std::this_thread::get_id();
    for (std::size_t number = 1; number < levels_.size(); ++number) {
      const ZarrLevel& level = levels_[number];
      std::vector<Index> planes = positions_in({0, level.layout().planes()});
      std::erase_if(planes, [&](Index plane) { return was_given_[number][plane] != 0; });
      if (planes.empty()) continue;
      // Each task reads about a million voxels whatever the width, or those of a row of blocks.
      const BlockGrid& grid = level.layout().grid();
      const Index band = level.deflated() != nullptr ? grid.block_rows : ceil_div(mib / 8, grid.columns);
      const Index bands = ceil_div(grid.rows, band), task_bytes = 12 * band * grid.columns * grid.sample_bytes;
      const Index affordable = std::max<Index>(settings.memory_bytes.value_or(gib) / task_bytes, 1);
      ThreadPool pool(
          static_cast<int>(std::min({settings.threads.value_or(usable_cores()), affordable, most_threads})));
      pool.for_each(std::ssize(planes) * bands, [&](Index task, int) {
        if (std::this_thread::get_id() == caller) observer.throw_if_stopped();
        level.average_from(levels_[number - 1], planes[task / bands], Range{0, grid.rows}.piece(task % bands, band));
      });
    }
  }

  // What a user or a viewer added to the store that this one replaces stays.
  Json attributes() const {
    Json json = attributes_of(request_.name);
    if (!json.is_object()) json = Json::object();
    if (is_sharded()) {
      json.erase("multiscales");
      if (!json["ome"].is_object()) json["ome"] = Json::object();
      json["ome"]["version"] = "0.5";
    } else {
      json.erase("ome");
    }
    (is_sharded() ? json["ome"] : json)["multiscales"] = Json::array({multiscale()});
    json["hst"] = Json::parse(request_.record);
    return json;
  }

  Json multiscale() const {
    Json json;
    if (!is_sharded()) json["version"] = "0.4";
    json["name"] = paths::stem_of(request_.name);
    json["type"] = "mean";
    std::vector<ZarrAxis> axes = zarr_axes(volume_);
    for (const ZarrAxis& axis : axes) {
      json["axes"].push_back({{"name", axis.name}, {"type", axis.type}});
      if (!axis.unit.empty()) json["axes"].back()["unit"] = axis.unit;
    }
    for (std::size_t number = 0; number < levels_.size(); ++number) {
      const Shape &finer = levels_[number == 0 ? 0 : number - 1].layout().shape(),
                  &shape = levels_[number].layout().shape();
      const bool is_halved[] = {shape.planes < finer.planes, shape.rows < finer.rows, shape.columns < finer.columns};
      for (int i = 0; i < 3; ++i) {
        if (!is_halved[i]) continue;
        ZarrAxis& axis = axes.end()[i - 3];
        axis.first += axis.step / 2;  // The middle of two finer voxels.
        axis.step *= 2;
      }
      Json scale, translation;
      for (const ZarrAxis& axis : axes) {
        scale.push_back(axis.step);
        translation.push_back(axis.first);
      }
      const Json transformations =
          Json::array({{{"type", "scale"}, {"scale", scale}}, {{"type", "translation"}, {"translation", translation}}});
      json["datasets"].push_back({{"path", to_text(number)}, {"coordinateTransformations", transformations}});
    }
    return json;
  }

  StoreRequest request_;
  const VolumeInfo& volume_;
  std::vector<ZarrLevel> levels_;
  Delivery delivery_;
  std::vector<std::vector<char>> was_given_;  // For each plane of each level; threads set different ones.
};

// Programs that add attributes may sort the keys, so this does not go by how the text begins.
std::string record_of(const std::string& folder) {
  const Json attributes = attributes_of(folder);
  const Json::json_pointer program("/hst/program");
  return attributes.contains(program) && attributes[program] == "hst" ? json_text(attributes["hst"]) : "";
}

// Without their type, which does not change the names of their files. None if the record is missing or damaged.
std::vector<ZarrLevel> levels_recorded_in(const std::string& folder) {
  try {
    return levels_in(folder, Json::parse(record_of(folder)), SampleType::uint8);
  } catch (const Json::exception&) {
    return {};
  }
}

bool is_zarr_name(const std::string& name) {
  return name == ".zattrs" || name == ".zgroup" || name == ".zarray" || name == "zarr.json" ||
         name.find_first_not_of("0123456789") == std::string::npos;
}

std::vector<std::string> own_entries(const std::string& folder) {
  const std::vector<ZarrLevel> levels = levels_recorded_in(folder);
  if (levels.empty() && std::ranges::any_of(paths::names_in(folder), is_zarr_name))
    throw UsageError(
        concat("hst did not write ", folder, ", so it will not replace it; remove it, or choose another output"));
  std::vector<std::string> entries;
  if (levels.empty()) return entries;
  for (const std::string& path : group_files(folder, levels[0]))
    if (paths::exists(path)) entries.push_back(path);
  for (const ZarrLevel& level : levels) std::ranges::copy(level.layout().own_entries(), std::back_inserter(entries));
  return entries;
}

}  // namespace

const OutputFormat zarr_format{OutputFormat::Form::folder, make_store<ZarrStore>, record_of, own_entries};

}  // namespace hst
