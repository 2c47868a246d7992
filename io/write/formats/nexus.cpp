// NeXus HDF5. The library lays out contiguous datasets, and the samples go straight into their place in the files.
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "io/base/paths.hpp"
#include "io/write/formats/format.hpp"
#include "io/write/formats/nexus_structure.hpp"

namespace hst {
namespace {

// A file takes writes from one thread at a time, so a large volume needs about as many files as there are writers.
constexpr Index default_parts = 16, bytes_worth_parts = 512 * mib, most_parts = 256;

// Each process gets a block of slices. Neighbouring slices are written at the same time, so those of a block are dealt
// out in turn to its parts.
std::vector<Steps> lay_out_parts(const StoreRequest& request) {
  constexpr Index usual_slab = 64;
  const Index planes = request.volume.shape.planes, blocks = std::min(request.writers, planes);
  const bool is_large = planes * request.volume.slice_bytes() > bytes_worth_parts;
  const Index wanted = request.parts.value_or(is_large ? std::min(default_parts * blocks, most_parts) : 1);
  const Index unit = planes >= blocks * usual_slab ? usual_slab : 1, units = ceil_div(planes, unit);
  std::vector<Steps> parts;
  for (Index block = 0; block < blocks; ++block) {
    const auto share_of = [&](Index all) { return Range{all * block / blocks, all * (block + 1) / blocks}; };
    const Range slices = Range{share_of(units).begin * unit, share_of(units).end * unit}.within({0, planes});
    const Index count = std::clamp<Index>(share_of(wanted).size(), 1, slices.size());
    for (Index part = 0; part < count; ++part)
      parts.push_back({slices.begin + part, ceil_div(slices.size() - part, count), count});
  }
  return parts;
}

class NexusStore : public Store {
 public:
  explicit NexusStore(StoreRequest request) : request_(std::move(request)) {}

  Index bytes() const override {
    return request_.volume.shape.planes * request_.volume.slice_bytes() +
           (std::ssize(lay_out_parts(request_)) + 1) * 32 * kib;
  }

  void create() override {
    std::vector<NexusPart> parts;
    if (const std::vector<Steps> layout = lay_out_parts(request_); layout.size() > 1) {
      paths::make_folder(concat(paths::folder_of(request_.path), '/', request_.parts_folder));
      // With names of its own, no master ever reads the parts of another run.
      const std::uint32_t run = std::random_device()();
      for (const Steps& slices : layout)
        parts.push_back({fmt::format("{}/{:08x}_{:03}.h5", request_.parts_folder, run, parts.size()), slices});
    }
    create_nexus(request_, parts);
    open(File::Mode::update);
  }

  void open(File::Mode mode) override {
    const Index planes = request_.volume.shape.planes;
    part_numbers_.assign(planes, -1);
    for (const auto& [path, offset, slices] : nexus_blocks(request_.path, planes)) {
      if (slices.first < 0 || slices.count < 1 || slices.step < 1 ||
          std::max({slices.first, slices.count, slices.step}) > planes || slices.last() >= planes)
        throw Error(path + " is damaged");
      // The master names its parts' folder, so under another name it would lose them.
      if (mode != File::Mode::read && path != request_.path &&
          paths::name_of(paths::folder_of(path)) != request_.parts_folder)
        throw Error("it was begun under another name");
      for (Index i = 0; i < slices.count; ++i) part_numbers_[slices[i]] = std::ssize(parts_);
      parts_.push_back({File(path, mode), offset, slices});
    }
    if (std::count(part_numbers_.begin(), part_numbers_.end(), -1) > 0) throw Error(request_.path + " is damaged");
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    part_of(slice).file.write_at(offset_of(slice, rows.begin), samples);
  }

  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    part_of(slice).file.read_at(offset_of(slice, rows.begin), samples);
  }

  std::vector<StoredFile> files_of(Range slices) const override {
    std::vector<StoredFile> files{{request_.path}};
    for (Index slice = slices.begin; slice < slices.end; ++slice)
      if (const Part& part = part_of(slice); slice == part.slices.last() || slice + part.slices.step >= slices.end)
        files.push_back({part.file.path(), offset_of(slice, request_.volume.shape.rows)});
    return files;
  }

  std::vector<Range> blocks() const override {
    std::vector<Range> blocks;
    for (Index slice = 0; slice < request_.volume.shape.planes; ++slice) {
      if (blocks.empty() || slice == blocks.back().end) blocks.push_back({slice, slice});
      blocks.back().end = std::max(blocks.back().end, part_of(slice).slices.last() + 1);
    }
    return blocks;
  }

 private:
  struct Part {
    File file;
    Index offset;
    Steps slices;
  };

  const Part& part_of(Index slice) const { return parts_[part_numbers_[slice]]; }

  Index offset_of(Index slice, Index row) const {
    const VolumeInfo& volume = request_.volume;
    const Part& part = part_of(slice);
    return part.offset + (slice - part.slices.first) / part.slices.step * volume.slice_bytes() +
           row * volume.row_bytes();
  }

  StoreRequest request_;
  std::vector<Part> parts_;
  std::vector<Index> part_numbers_;  // For each slice.
};

// A master that was copied or renamed points into the folder of another name, whose parts may still be in use.
std::vector<std::string> own_parts(const std::string& path) {
  if (nexus_record(path).empty()) return {};
  const std::string folder = concat(paths::folder_of(path), '/', parts_folder_name(path));
  std::vector<std::string> parts = nexus_parts(path);
  std::erase_if(parts,
                [&](const std::string& part) { return paths::folder_of(part) != folder || !paths::exists(part); });
  return parts;
}

}  // namespace

const OutputFormat nexus_format{false, make_store<NexusStore>, nexus_record, own_parts};

std::string parts_folder_name(const std::string& path) { return paths::stem_of(path) + "_parts"; }

}  // namespace hst
