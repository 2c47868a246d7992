// What each output format provides. Temporary names, locks and resuming are the same for all, and not their concern.
#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/job/delivery.hpp"
#include "hst/observer.hpp"
#include "io/base/file.hpp"

namespace hst {

static_assert(std::endian::native == std::endian::little, "samples are stored as they lie in memory");

struct StoreRequest {
  std::string path;          // Where the file or folder is for now.
  std::string name;          // The output's, for messages.
  std::string parts_folder;  // The name of a folder beside `path` for more files.
  VolumeInfo volume;
  std::string record;
  std::optional<Index> parts;
  bool single_image = false;
  Index writers = 1;  // Processes, each of which needs files of its own.
};

struct StoredFile {
  std::string path;
  Index bytes = 0;  // At least.
};

// One volume or series in one format. Slices count through all volumes.
// Call create() or open() first; then many threads may write and read at once.
class Store {
 public:
  virtual ~Store() = default;

  // Disk space for all of it. Of a compressed volume, only the least is known.
  virtual Index bytes() const = 0;

  virtual void create() = 0;
  virtual void open(File::Mode mode) = 0;

  virtual void write(Index slice, Range rows, std::span<const std::byte> samples) const = 0;
  virtual void read(Index slice, Range rows, std::span<std::byte> samples) const = 0;

  // As in DeliverySink.
  virtual Delivery delivery() const = 0;
  virtual void write_coarse(Index /*level*/, Index /*slice*/, Range /*rows*/, std::span<const std::byte> /*samples*/) {}
  virtual void write_blocks(Index level, Index slice, Index first_block, DeliverySink::Streams streams) = 0;

  // Before a resumed run writes.
  virtual void drop_all_but(const std::vector<Range>& kept) const = 0;

  // The files without which these slices are lost.
  virtual std::vector<StoredFile> files_of(Range slices) const = 0;

  // Runs of slices that have no file in common, in order. Together they are the volume.
  virtual std::vector<Range> blocks() const = 0;

  // Adds what needs all slices.
  virtual void complete(const Observer& /*observer*/) {}
  // The files of that.
  virtual std::vector<StoredFile> completing_files() const { return {}; }
};

// All slices, with each volume cut after every `length`.
inline std::vector<Range> blocks_of(const VolumeInfo& volume, Index length) {
  const Range slices{0, volume.slices_a_volume()};
  std::vector<Range> blocks;
  for (Index first = 0; first < volume.shape.planes; first += slices.size())
    for (Index number = 0; number * length < slices.size(); ++number)
      blocks.push_back(slices.piece(number, length).shifted(first));
  return blocks;
}

template <class Kind>
std::unique_ptr<Store> make_store(const StoreRequest& request) {
  return std::make_unique<Kind>(request);
}

struct OutputFormat {
  // Numbered files lie beside the output's name, which none of them has. Until they are whole, they are in a folder.
  enum class Form { file, folder, numbered_files } form;
  std::unique_ptr<Store> (*make_store)(const StoreRequest& request);

  // The record of the output at `path`; empty if hst did not write it.
  std::string (*record_of)(const std::string& path);

  // What hst wrote of the output at `path`: the parts beside a file, the numbered files, or the files in a folder and
  // the folders in it that hold nothing else. Those that make it look whole come first. Another program's volume there
  // is a UsageError.
  std::vector<std::string> (*own_files)(const std::string& path);

  bool is_folder() const { return form == Form::folder; }
};

extern const OutputFormat nexus_format, tiff_format, numbered_tiff_format, tiff_series_format, zarr_format;

// The name of the folder that holds the parts of the output at `path`.
std::string parts_folder_name(const std::string& path);

// Of the output at `path`: "out.tif" and "0007" give "out_0007.tif".
std::string numbered_file(const std::string& path, std::string_view number);

}  // namespace hst
