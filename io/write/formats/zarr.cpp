// OME-Zarr 0.4, with a pyramid of halved resolutions.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/devices/host.hpp"
#include "filters/base/thread_pool.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/format.hpp"
#include "io/write/formats/zarr_level.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

constexpr Index coarsest_side = 128, most_threads = 16;

std::string zarr_dtype(SampleType type) {
  return concat(sample_bytes(type) == 1 ? '|' : '<', name_of(type).front(), sample_bytes(type));
}

class ZarrStore : public Store {
 public:
  explicit ZarrStore(StoreRequest request) : request_(std::move(request)), volume_(request_.volume) {
    // The values of a sweep, far-apart slices and frames that are no volume do not average into anything.
    const bool is_solid = volume_.settings && volume_.sweep.empty() && volume_.slice_numbers.step == 1;
    for (Shape shape = volume_.shape;;) {
      levels_.emplace_back(concat(request_.path, '/', levels_.size()), shape, volume_.type);
      const Index side = std::max({is_solid ? shape.planes : 1, shape.rows, shape.columns});
      if (side <= (levels_.size() == 1 ? 1 : coarsest_side)) break;
      shape = {ceil_div(shape.planes, is_solid ? 2 : 1), ceil_div(shape.rows, 2), ceil_div(shape.columns, 2)};
    }
  }

  Index bytes() const override {
    Index total = 0;
    for (const ZarrLevel& level : levels_) total += level.bytes() + 16 * kib;
    return total;
  }

  void create() override {
    paths::make_folder(request_.path);
    levels_[0].make_folders();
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
  std::vector<std::string> complete(const Observer& observer) override {
    std::vector<std::string> files = build_pyramid(observer);
    const auto write_json = [&](const std::string& path, const Json& json) {
      File(path, File::Mode::create).write_at(0, paths::bytes_of_text(json_text(json, 2) + '\n'));
      files.push_back(path);
    };
    for (const ZarrLevel& level : levels_) write_json(level.folder() + "/.zarray", array_metadata(level));
    write_json(request_.path + "/.zattrs",
               {{"multiscales", Json::array({multiscale()})}, {"hst", Json::parse(request_.record)}});
    write_json(request_.path + "/.zgroup", {{"zarr_format", 2}});
    return files;
  }

 private:
  std::vector<std::string> build_pyramid(const Observer& observer) const {
    const Index threads = volume_.settings.value_or(Settings{}).threads.value_or(usable_cores());
    ThreadPool pool(static_cast<int>(std::min(threads, most_threads)));
    const std::thread::id caller = std::this_thread::get_id();
    std::vector<std::string> files;
    for (std::size_t number = 1; number < levels_.size(); ++number) {
      const ZarrLevel& level = levels_[number];
      const Shape& shape = level.shape();
      // Each task reads about a million voxels, whatever the width.
      const Index band = ceil_div(mib / 8, shape.columns), bands = ceil_div(shape.rows, band);
      level.make_folders();
      pool.for_each(shape.planes * bands, [&](Index task, int) {
        if (std::this_thread::get_id() == caller) observer.throw_if_stopped();
        level.average_from(levels_[number - 1], task / bands, Range{0, shape.rows}.piece(task % bands, band));
      });
      for (const StoredFile& file : level.files_of({0, shape.planes})) files.push_back(file.path);
    }
    return files;
  }

  Json array_metadata(const ZarrLevel& level) const {
    const auto sizes = [](const Shape& shape) { return Json{shape.planes, shape.rows, shape.columns}; };
    Json json;
    json["zarr_format"] = 2;
    json["shape"] = sizes(level.shape());
    json["chunks"] = sizes(level.chunk());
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
    for (const char* name : {"z", "y", "x"}) {
      json["axes"].push_back({{"name", name}, {"type", "space"}});
      if (volume_.voxel_size_um) json["axes"].back()["unit"] = "micrometer";
    }
    const double voxel = volume_.voxel_size_um.value_or(1);
    std::vector<double> scale{voxel * volume_.slice_numbers.step, voxel, voxel};
    std::vector<double> translation{voxel * volume_.slice_numbers.first, 0, 0};
    for (std::size_t number = 0; number < levels_.size(); ++number) {
      const Shape &finer = levels_[number == 0 ? 0 : number - 1].shape(), &shape = levels_[number].shape();
      const bool is_halved[] = {shape.planes < finer.planes, shape.rows < finer.rows, shape.columns < finer.columns};
      for (int axis = 0; axis < 3; ++axis) {
        if (!is_halved[axis]) continue;
        translation[axis] += scale[axis] / 2;  // The middle of two finer voxels.
        scale[axis] *= 2;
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

Json attributes_of(const std::string& folder) {
  const std::string path = folder + "/.zattrs";
  return Json::parse(paths::exists(path) ? paths::read_file(path) : "", nullptr, false);
}

std::string record_of(const std::string& folder) {
  const Json attributes = attributes_of(folder);
  const std::string text = attributes.contains("hst") ? json_text(attributes["hst"]) : "";
  return is_record(text) ? text : "";
}

std::vector<std::string> own_entries(const std::string& folder) {
  std::vector<std::string> entries;
  for (const std::string& name : paths::names_in(folder))
    if (name == ".zattrs" || name == ".zgroup" || name == ".zarray" || name == "zarr.json" ||
        name.find_first_not_of("0123456789") == std::string::npos)
      entries.push_back(concat(folder, '/', name));
  if (!entries.empty() && record_of(folder).empty())
    throw UsageError(
        concat("hst did not write ", folder, ", so it will not replace it; remove it, or choose another output"));
  return entries;
}

}  // namespace

const OutputFormat zarr_format{true, make_store<ZarrStore>, record_of, own_entries};

}  // namespace hst
