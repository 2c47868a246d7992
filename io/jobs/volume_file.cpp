#include "io/jobs/volume_file.hpp"

#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "engine/settings/values.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/write/publish/target.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

class StoredPlanes final : public Frames {
 public:
  StoredPlanes(const OutputFormat& format, const StoreRequest& request) : store_(format.make_store(request)) {
    store_->open(File::Mode::read);
    const VolumeInfo& volume = request.volume;
    const std::optional<BlockForm> form = store_->delivery().blocks;
    info_ = {.name = request.name,
             .shape = volume.shape,
             .type = volume.type,
             .block_rows = form ? blocks_in(volume, *form).block_rows : 1};
  }

  const FramesInfo& info() const override { return info_; }

  void read(std::span<const Index> frames, Range rows, std::span<std::byte> out) const override {
    const Index bytes = rows.size() * info_.shape.columns * sample_bytes(info_.type);
    for (Index i = 0; i < std::ssize(frames); ++i) store_->read(frames[i], rows, out.subspan(i * bytes, bytes));
  }

  std::vector<Index> masked_pixels(const Observer& /*observer*/) const override { return {}; }

 private:
  std::unique_ptr<Store> store_;
  FramesInfo info_;
};

SampleType type_in(const Json& record) {
  if (const auto type = sample_type_named(record.at("dtype").get<std::string>())) return *type;
  throw Error("it names no type");
}

VolumeInfo volume_in(const Json& record) {
  if (record.at("format_version").get<int>() > output_format_version) throw Error("a later version of hst wrote it");
  const auto sizes = record.at("shape").get<std::vector<Index>>();
  const auto is_believable = [](Index size) { return size >= 1 && size <= max_projections; };
  if (sizes.size() < 3 || sizes.size() > 4 || !std::ranges::all_of(sizes, is_believable))
    throw Error("its shape makes no sense");
  const Index depth = sizes.end()[-3], volumes = sizes.size() == 4 ? sizes[0] : 1;
  VolumeInfo volume{{volumes * depth, sizes.end()[-2], sizes.back()},
                    type_in(record),
                    {record.at("first_slice").get<Index>(), depth, record.at("slice_step").get<Index>()},
                    record.value("units", "")};
  if (record.contains("voxel_size_um")) volume.voxel_size_um = record["voxel_size_um"].get<double>();
  if (record.contains("offset"))
    volume.scale = {record.at("scaling_factor").get<double>(), record["offset"].get<double>()};
  if (record.contains("tolerance")) volume.tolerance = record["tolerance"].get<double>();
  volume.sweep = record.value("sweep", std::vector<double>());
  if (sizes.size() == 4)
    volume.series = {record.value(Json::json_pointer("/series/angles"), std::vector<double>(volumes))};
  if (volume.volumes() != volumes) throw Error("its series and its shape differ");
  if (record.value(Json::json_pointer("/settings/product"), "") == "projections") volume.scan.emplace();
  return volume;
}

const OutputFormat* format_of(const std::string& name) {
  const std::string extension = paths::extension_of(name);
  if (paths::is_folder(name)) return zarr_format.record_of(name).empty() ? &tiff_series_format : &zarr_format;
  if (extension == ".tif" || extension == ".tiff") return &format_for(name, !paths::exists(name));
  return is_hdf5_name(name) ? &nexus_format : nullptr;
}

}  // namespace

bool is_scan(const VolumeFile& file, const std::string& name) {
  return file.volume.scan && format_of(name) != &zarr_format;
}

std::optional<VolumeFile> open_volume(const std::string& name) {
  const OutputFormat* format = format_of(name);
  VolumeFile file{format != nullptr ? format->record_of(name) : ""};
  if (file.record.empty()) return std::nullopt;
  try {
    file.volume = volume_in(Json::parse(file.record));
  } catch (const std::exception& error) {
    throw Error(concat("cannot use the record of ", name, ": ", error.what()));
  }
  VolumeInfo& volume = file.volume;
  if (format->form != OutputFormat::Form::file) {
    file.planes = std::make_unique<StoredPlanes>(*format, StoreRequest{name, name, "", volume, file.record});
    return file;
  }
  // The readers of scans also take a file that was repacked since.
  file.planes = open_frames(format == &nexus_format ? name + "::/entry/data/data" : name);
  if (const FramesInfo& found = file.planes->info(); found.shape != volume.shape || found.type != volume.type) {
    volume.shape = found.shape;
    volume.type = found.type;
    volume.slice_numbers = {0, found.shape.planes, volume.slice_numbers.step};
    volume.series.reset();
    volume.sweep.clear();
  }
  return file;
}

}  // namespace hst
