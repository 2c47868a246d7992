// OME-Zarr 0.4, with a pyramid of halved resolutions.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/devices/host.hpp"
#include "filters/base/thread_pool.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/format.hpp"
#include "io/write/formats/zarr_axes.hpp"
#include "io/write/formats/zarr_level.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

constexpr Index coarsest_side = 128, most_threads = 16;

std::string zarr_dtype(SampleType type) {
  return concat(sample_bytes(type) == 1 ? '|' : '<', name_of(type).front(), sample_bytes(type));
}

// Only a solid is halved along its slices too. The values of a sweep, far-apart slices and frames that are no volume do
// not average into anything.
bool is_of_solid(const Json& record) {
  return record.contains("settings") && record.at("slice_step") == 1 && !record.contains("sweep") &&
         !record.contains("slice_axis") && !record.contains("projections");
}

// None if the record has no believable shape.
std::vector<ZarrLevel> pyramid_in(const std::string& folder, const Json& record, SampleType type) {
  const auto sizes = record.at("shape").get<std::vector<Index>>();
  if (sizes.size() < 3 || sizes.size() > 4 || std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > INT32_MAX)
    return {};
  const std::optional<Index> volumes = sizes.size() == 4 ? std::optional(sizes[0]) : std::nullopt;
  const bool is_solid = is_of_solid(record);
  Shape shape{sizes.end()[-3], sizes.end()[-2], sizes.back()};
  std::vector<ZarrLevel> levels;
  for (;;) {
    levels.emplace_back(concat(folder, '/', levels.size()), volumes, shape, type);
    const Index side = std::max({is_solid ? shape.planes : 1, shape.rows, shape.columns});
    if (side <= (levels.size() == 1 ? 1 : coarsest_side)) return levels;
    shape = {ceil_div(shape.planes, is_solid ? 2 : 1), ceil_div(shape.rows, 2), ceil_div(shape.columns, 2)};
  }
}

Json attributes_of(const std::string& folder) {
  const std::string path = folder + "/.zattrs";
  return Json::parse(paths::exists(path) ? paths::read_file(path) : "", nullptr, false);
}

class ZarrStore : public Store {
 public:
  explicit ZarrStore(StoreRequest request)
      : request_(std::move(request)),
        volume_(request_.volume),
        levels_(pyramid_in(request_.path, Json::parse(request_.record), volume_.type)) {}

  Index bytes() const override {
    Index total = 4 * std::ssize(request_.record);
    for (const ZarrLevel& level : levels_) total += level.bytes() + 16 * kib;
    return total;
  }

  void create() override {
    paths::make_folder(request_.path);
    for (const ZarrLevel& level : levels_) level.make_folders();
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

  std::vector<StoredFile> files_of(Range slices) const override { return levels_[0].files_of(slices); }

  std::vector<Range> blocks() const override { return blocks_of(volume_, levels_[0].chunk().planes); }

  // Missing chunks read as zeros, so only a whole volume gets the files that let a reader open it.
  void complete(const Observer& observer) override {
    build_pyramid(observer);
    const auto write_json = [&](const std::string& path, const Json& json) {
      File(path, File::Mode::create).write_at(0, paths::bytes_of_text(json_text(json, 2) + '\n'));
    };
    for (const ZarrLevel& level : levels_) write_json(level.folder() + "/.zarray", array_metadata(level));
    // What a user or a viewer added to the store that this one replaces stays.
    Json attributes = attributes_of(request_.name);
    if (!attributes.is_object()) attributes = Json::object();
    attributes["multiscales"] = Json::array({multiscale()});
    attributes["hst"] = Json::parse(request_.record);
    write_json(request_.path + "/.zattrs", attributes);
    write_json(request_.path + "/.zgroup", {{"zarr_format", 2}});
  }

  std::vector<StoredFile> completing_files() const override {
    std::vector<StoredFile> files{{request_.path + "/.zattrs", 1}, {request_.path + "/.zgroup", 1}};
    for (const ZarrLevel& level : levels_) {
      files.push_back({level.folder() + "/.zarray", 1});
      if (&level != levels_.data()) std::ranges::copy(level.files_of({0, level.planes()}), std::back_inserter(files));
    }
    return files;
  }

 private:
  void build_pyramid(const Observer& observer) const {
    const Index threads = volume_.settings.value_or(Settings{}).threads.value_or(usable_cores());
    ThreadPool pool(static_cast<int>(std::min(threads, most_threads)));
    const std::thread::id caller = std::this_thread::get_id();
    for (std::size_t number = 1; number < levels_.size(); ++number) {
      const ZarrLevel& level = levels_[number];
      const Shape& shape = level.shape();
      // Each task reads about a million voxels, whatever the width.
      const Index band = ceil_div(mib / 8, shape.columns), bands = ceil_div(shape.rows, band);
      pool.for_each(level.planes() * bands, [&](Index task, int) {
        if (std::this_thread::get_id() == caller) observer.throw_if_stopped();
        level.average_from(levels_[number - 1], task / bands, Range{0, shape.rows}.piece(task % bands, band));
      });
    }
  }

  Json array_metadata(const ZarrLevel& level) const {
    const auto sizes = [&](Index volumes, const Shape& shape) {
      return volume_.series ? Json{volumes, shape.planes, shape.rows, shape.columns}
                            : Json{shape.planes, shape.rows, shape.columns};
    };
    Json json;
    json["zarr_format"] = 2;
    json["shape"] = sizes(volume_.volumes(), level.shape());
    json["chunks"] = sizes(1, level.chunk());
    json["dtype"] = zarr_dtype(volume_.type);
    json["compressor"] = nullptr;
    json["filters"] = nullptr;
    json["fill_value"] = is_integer(volume_.type) ? Json(0) : Json("NaN");
    json["order"] = "C";
    json["dimension_separator"] = "/";
    return json;
  }

  Json multiscale() const {
    Json json;
    json["version"] = "0.4";
    json["name"] = paths::stem_of(request_.name);
    json["type"] = "mean";
    std::vector<ZarrAxis> axes = zarr_axes(volume_);
    for (const ZarrAxis& axis : axes) {
      json["axes"].push_back({{"name", axis.name}, {"type", axis.type}});
      if (!axis.unit.empty()) json["axes"].back()["unit"] = axis.unit;
    }
    for (std::size_t number = 0; number < levels_.size(); ++number) {
      const Shape &finer = levels_[number == 0 ? 0 : number - 1].shape(), &shape = levels_[number].shape();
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
    return pyramid_in(folder, Json::parse(record_of(folder)), SampleType::uint8);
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
  for (const char* name : {"/.zattrs", "/.zgroup"})
    if (paths::exists(folder + name)) entries.push_back(folder + name);
  for (const ZarrLevel& level : levels) std::ranges::copy(level.own_entries(), std::back_inserter(entries));
  return entries;
}

}  // namespace

const OutputFormat zarr_format{OutputFormat::Form::folder, make_store<ZarrStore>, record_of, own_entries};

}  // namespace hst
