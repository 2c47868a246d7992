#include "io/write/formats/nexus_structure.hpp"

#include <array>
#include <ctime>
#include <limits>

#include "hst/reconstruct.hpp"
#include "io/base/config.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/chunk_index.hpp"
#include "io/write/formats/hdf5_writing.hpp"
#include "io/write/formats/nexus_axes.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

using h5::Handle;

constexpr const char *volume_path = "/entry/data/data", *part_path = "/slices",
                     *record_path = "/entry/process/record/data";

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos; text.remove_prefix(at + from.size()))
    result += concat(text.substr(0, at), to);
  return concat(result, text);
}

std::string time_now() {
  const std::time_t now = std::time(nullptr);
  std::tm calendar{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &calendar))};
}

PartShare all_of(const VolumeInfo& volume) { return {{0, volume.volumes()}, {0, volume.slices_a_volume()}}; }

class NexusWriter {
 public:
  explicit NexusWriter(const StoreRequest& request) : request_(request), volume_(request.volume), h5_(request.name) {}

  void write_part(const std::string& path, const PartShare& share) const {
    Handle file = h5_.file(path);
    {
      const Handle samples = create_own_samples(file, part_path, share);
      h5_.attribute(samples, "first_slice", share.slices.first);
      h5_.attribute(samples, "slice_step", share.slices.step);
      if (volume_.series) {
        h5_.attribute(samples, "first_volume", share.volumes.first);
        h5_.attribute(samples, "volume_step", share.volumes.step);
      }
    }
    h5_.close(file);
    index_chunks(path, share);
  }

  void write_master(const std::vector<NexusPart>& parts) const {
    Handle file = h5_.file(request_.path);
    h5_.attribute(file, "default", "entry");
    {
      const Handle entry = h5_.group(file, "entry", "NXentry");
      h5_.attribute(entry, "default", "data");
      write_process(h5_.group(entry, "process", "NXprocess"));
      write_data(h5_.group(entry, "data", "NXdata"), parts);
      if (volume_.scan) write_data_exchange(h5_, file, volume_path, *volume_.scan);
    }
    h5_.close(file);
    if (parts.empty()) index_chunks(request_.path, all_of(volume_));
  }

 private:
  // For the dimensions that the data have.
  std::vector<hsize_t> along(Index volumes, Index slices, Index rows, Index columns) const {
    std::vector<hsize_t> list{narrow<hsize_t>(rows), narrow<hsize_t>(columns)};
    if (!request_.single_image) list.insert(list.begin(), narrow<hsize_t>(slices));
    if (volume_.series) list.insert(list.begin(), narrow<hsize_t>(volumes));
    return list;
  }

  std::vector<hsize_t> sizes(const PartShare& share) const {
    return along(share.volumes.count, share.slices.count, volume_.shape.rows, volume_.shape.columns);
  }

  Handle create_samples(const Handle& parent, const char* name, const std::vector<hsize_t>& extent,
                        const Handle& layout) const {
    return h5_.own(H5Dcreate2(parent.get(), name, h5_.type(volume_.type).get(), h5_.space(extent).get(), H5P_DEFAULT,
                              layout.get(), H5P_DEFAULT));
  }

  std::vector<hsize_t> chunk_sizes() const {
    const BlockGrid grid = blocks_in(volume_, BlockForm::tiles);
    return along(1, 1, grid.block_rows, grid.block_columns);
  }

  Handle create_own_samples(const Handle& parent, const char* name, const PartShare& share) const {
    const Handle layout = h5_.own(H5Pcreate(H5P_DATASET_CREATE));
    if (!volume_.tolerance) {
      h5_.check(H5Pset_alloc_time(layout.get(), H5D_ALLOC_TIME_EARLY));
      h5_.check(H5Pset_fill_time(layout.get(), H5D_FILL_TIME_NEVER));
      return create_samples(parent, name, sizes(share), layout);
    }
    const std::vector<hsize_t> chunk = chunk_sizes(), origin(chunk.size());
    h5_.check(H5Pset_chunk(layout.get(), static_cast<int>(chunk.size()), chunk.data()));
    h5_.check(H5Pset_shuffle(layout.get()));
    h5_.check(H5Pset_deflate(layout.get(), 1));
    Handle samples = create_samples(parent, name, sizes(share), layout);
    // So that the index gets a root.
    h5_.check(H5Dwrite_chunk(samples.get(), H5P_DEFAULT, 0, origin.data(), 1, ""));
    h5_.check(H5Dflush(samples.get()));
    return samples;
  }

  void index_chunks(const std::string& path, const PartShare& share) const {
    if (!volume_.tolerance) return;
    const std::vector<hsize_t> extent = sizes(share), chunk = chunk_sizes();
    lay_out_chunk_index(path, {extent.begin(), extent.end()}, {chunk.begin(), chunk.end()});
  }

  Handle over_parts(const std::vector<NexusPart>& parts) const {
    Handle layout = h5_.own(H5Pcreate(H5P_DATASET_CREATE));
    // HDF5 reads a lost part as the fill value, so that must not look like air.
    const float not_a_number = std::numeric_limits<float>::quiet_NaN();
    if (!is_integer(volume_.type)) h5_.check(H5Pset_fill_value(layout.get(), H5T_NATIVE_FLOAT, &not_a_number));
    const Handle whole = h5_.space(sizes(all_of(volume_)));
    for (const auto& [path, share] : parts) {
      const auto& [volumes, slices] = share;
      h5_.check(H5Sselect_hyperslab(whole.get(), H5S_SELECT_SET, along(volumes.first, slices.first, 0, 0).data(),
                                    along(volumes.step, slices.step, 1, 1).data(),
                                    along(volumes.count, slices.count, 1, 1).data(),
                                    along(1, 1, volume_.shape.rows, volume_.shape.columns).data()));
      h5_.check(H5Pset_virtual(layout.get(), whole.get(), replace_all(path, "%", "%%").c_str(), part_path,
                               h5_.space(sizes(share)).get()));
    }
    return layout;
  }

  void write_data(const Handle& group, const std::vector<NexusPart>& parts) const {
    h5_.attribute(group, "signal", "data");
    write_axes(h5_, group, volume_, request_.single_image);
    const Handle data = parts.empty() ? create_own_samples(group, "data", all_of(volume_))
                                      : create_samples(group, "data", sizes(all_of(volume_)), over_parts(parts));
    h5_.attribute(data, "interpretation", "image");
    if (!volume_.units.empty()) h5_.attribute(data, "units", volume_.units);
    if (volume_.scale) {
      h5_.attribute(data, "scaling_factor", volume_.scale->factor);
      h5_.attribute(data, "offset", volume_.scale->offset);
      // NeXus adds its offset before it scales.
      h5_.dataset(group, "data_scaling_factor", volume_.scale->factor);
      h5_.dataset(group, "data_offset", volume_.scale->offset / volume_.scale->factor);
    }
    if (volume_.tolerance) h5_.attribute(data, "tolerance", *volume_.tolerance);
    if (volume_.scan) {
      h5_.attribute(data, "axes", "theta:y:x");
      h5_.attribute(data, "input", "attenuation");
    }
    if (const auto size = volume_.voxel_size_um) {
      h5_.attribute(data, "voxel_size_um", *size);
      // The name that Fiji and ilastik know.
      h5_.attribute(data, "element_size_um", std::vector{*size * volume_.slice_numbers.step, *size, *size});
    }
  }

  void write_process(const Handle& group) const {
    h5_.dataset(group, "program", "hst");
    h5_.dataset(group, "version", std::string(version()));
    h5_.dataset(group, "format_version", Index{output_format_version});
    h5_.dataset(group, "date", time_now());
    const auto note = [&](const char* name, const std::string& type, const std::string& text) {
      const Handle made = h5_.group(group, name, "NXnote");
      h5_.dataset(made, "type", type);
      h5_.dataset(made, "data", text);
    };
    if (volume_.settings) note("settings", "application/toml", config_text(settings_to_store(volume_)));
    note("record", "application/json", request_.record);
  }

  const StoreRequest& request_;
  const VolumeInfo& volume_;
  h5::Writer h5_;
};

// A dataset of a file that hst wrote.
struct OpenDataset {
  h5::Lock lock;
  std::string what;
  Handle file, dataset;

  OpenDataset(const std::string& path, const char* name) : what("cannot read " + path) {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS), what);
    h5::check(H5Pset_file_locking(access.get(), false, true), what);
    file = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get()), what);
    dataset = Handle(H5Dopen2(file.get(), name, H5P_DEFAULT), what);
  }
};

Index offset_in(const std::string& path, const OpenDataset& opened, const VolumeInfo& volume) {
  const haddr_t offset = H5Dget_offset(opened.dataset.get());
  if ((offset == HADDR_UNDEF) != volume.tolerance.has_value())
    throw Error(concat(path, " has been repacked since hst wrote it"));
  return volume.tolerance ? 0 : static_cast<Index>(offset);
}

SampleBlock block_of_part(const std::string& path, const VolumeInfo& volume) {
  const bool is_series = volume.series.has_value();
  const OpenDataset opened(path, part_path);
  const auto number = [&](const char* name) {
    const Handle attribute(H5Aopen(opened.dataset.get(), name, H5P_DEFAULT), opened.what);
    const Handle space(H5Aget_space(attribute.get()), opened.what);
    if (H5Sget_simple_extent_npoints(space.get()) != 1) throw Error(path + " is damaged");
    Index value = 0;
    h5::check(H5Aread(attribute.get(), H5T_NATIVE_INT64, &value), opened.what);
    return value;
  };
  const Handle space(H5Dget_space(opened.dataset.get()), opened.what);
  std::array<hsize_t, H5S_MAX_RANK> extent{};
  h5::check(H5Sget_simple_extent_dims(space.get(), extent.data(), nullptr), opened.what);
  const Steps slices{number("first_slice"), static_cast<Index>(extent[is_series ? 1 : 0]), number("slice_step")};
  const Steps volumes =
      is_series ? Steps{number("first_volume"), static_cast<Index>(extent[0]), number("volume_step")} : Steps{0, 1};
  return {path, offset_in(path, opened, volume), {volumes, slices}};
}

}  // namespace

void create_nexus(const StoreRequest& request, const std::vector<NexusPart>& parts) {
  const NexusWriter writer(request);
  for (const NexusPart& part : parts)
    writer.write_part(concat(paths::folder_of(request.path), '/', part.path), part.share);
  writer.write_master(parts);
}

std::vector<SampleBlock> nexus_blocks(const std::string& master, const VolumeInfo& volume) {
  std::vector<SampleBlock> blocks;
  for (const std::string& part : nexus_parts(master)) blocks.push_back(block_of_part(part, volume));
  if (blocks.empty())
    blocks.push_back({master, offset_in(master, OpenDataset(master, volume_path), volume), all_of(volume)});
  return blocks;
}

std::vector<std::string> nexus_parts(const std::string& master) {
  const OpenDataset opened(master, volume_path);
  const Handle layout(H5Dget_create_plist(opened.dataset.get()), opened.what);
  std::size_t count = 0;
  if (h5::check(H5Pget_layout(layout.get()), opened.what) == H5D_VIRTUAL)
    h5::check(H5Pget_virtual_count(layout.get(), &count), opened.what);
  std::vector<std::string> parts;
  for (std::size_t part = 0; part < count; ++part) {
    std::string name(h5::check(H5Pget_virtual_filename(layout.get(), part, nullptr, 0), opened.what), '\0');
    h5::check(H5Pget_virtual_filename(layout.get(), part, name.data(), name.size() + 1), opened.what);
    parts.push_back(concat(paths::folder_of(master), '/', replace_all(name, "%%", "%")));
  }
  return parts;
}

std::string nexus_record(const std::string& master) {
  try {
    const OpenDataset opened(master, record_path);
    const Handle type(H5Dget_type(opened.dataset.get()), opened.what);
    const Handle space(H5Dget_space(opened.dataset.get()), opened.what);
    if (H5Tis_variable_str(type.get()) <= 0 || H5Sget_simple_extent_npoints(space.get()) != 1) return "";
    char* letters = nullptr;
    h5::check(H5Dread(opened.dataset.get(), type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&letters)),
              opened.what);
    const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
    return letters != nullptr && is_record(letters) ? letters : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace hst
