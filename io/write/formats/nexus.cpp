// NeXus HDF5. The library lays out empty datasets, and the samples or their chunks go straight into the files.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "io/base/paths.hpp"
#include "io/write/formats/chunk_index.hpp"
#include "io/write/formats/nexus_structure.hpp"

namespace hst {
namespace {

// A file takes writes from one thread at a time, so a large volume needs about as many files as there are writers.
constexpr Index default_parts = 16, bytes_worth_parts = 512 * mib, most_parts = 256;

// Piece `number` of `pieces` that are as equal as can be.
Range even_piece(Index all, Index number, Index pieces) { return {all * number / pieces, all * (number + 1) / pieces}; }

// Every `step`th of the range, from its member `number` on.
Steps dealt(Range range, Index number, Index step) {
  return {range.begin + number, ceil_div(range.size() - number, step), step};
}

struct Block {
  Range volumes, slices;
};

// Whole volumes for each process, or if those are too few, some slices of one.
std::vector<Block> blocks_for_writers(const VolumeInfo& volume, Index writers) {
  constexpr Index usual_slab = 64;
  const Index depth = volume.slices_a_volume(), groups = std::min(writers, volume.volumes());
  const Index cuts = std::min(writers / groups, depth);
  const Index unit = depth >= cuts * usual_slab ? usual_slab : 1;
  std::vector<Block> blocks;
  for (Index group = 0; group < groups; ++group)
    for (Index cut = 0; cut < cuts; ++cut) {
      const Range units = even_piece(ceil_div(depth, unit), cut, cuts);
      blocks.push_back({even_piece(volume.volumes(), group, groups),
                        Range{units.begin * unit, units.end * unit}.within({0, depth})});
    }
  return blocks;
}

// Neighbouring slices are written at the same time, so those of a block are dealt out in turn to its parts. So are its
// volumes, if they are thin.
std::vector<PartShare> lay_out_parts(const StoreRequest& request) {
  const std::vector<Block> blocks = blocks_for_writers(request.volume, request.writers);
  const bool is_large = request.volume.shape.planes * request.volume.slice_bytes() > bytes_worth_parts;
  const Index wanted = request.parts.value_or(is_large ? std::min(default_parts * std::ssize(blocks), most_parts) : 1);
  std::vector<PartShare> parts;
  for (Index number = 0; number < std::ssize(blocks); ++number) {
    const auto& [volumes, slices] = blocks[number];
    const Index count = even_piece(wanted, number, std::ssize(blocks)).size();
    const Index by_slice = std::clamp<Index>(count, 1, slices.size());
    const Index by_volume = std::clamp<Index>(count / by_slice, 1, volumes.size());
    for (Index part = 0; part < by_volume * by_slice; ++part)
      parts.push_back({dealt(volumes, part / by_slice, by_volume), dealt(slices, part % by_slice, by_slice)});
  }
  return parts;
}

bool lies_within(const Steps& steps, Index size) {
  return steps.first >= 0 && steps.count >= 1 && steps.step >= 1 &&
         std::max({steps.first, steps.count, steps.step}) <= size && steps.last() < size;
}

class NexusStore : public Store, private DeflatedPlanes {
 public:
  explicit NexusStore(StoreRequest request)
      : DeflatedPlanes(blocks_in(request.volume, BlockForm::tiles)),
        request_(std::move(request)),
        depth_(request_.volume.slices_a_volume()) {}

  Index bytes() const override {
    const Index plain = request_.volume.shape.planes * request_.volume.slice_bytes();
    return (is_deflated() ? least_bytes(plain) : plain) + 2 * std::ssize(request_.record) +
           (std::ssize(lay_out_parts(request_)) + 1) * 32 * kib;
  }

  void create() override {
    std::vector<NexusPart> parts;
    if (const std::vector<PartShare> layout = lay_out_parts(request_); layout.size() > 1) {
      paths::make_folder(concat(paths::folder_of(request_.path), '/', request_.parts_folder));
      // With names of its own, no master ever reads the parts of another run.
      const std::uint32_t run = std::random_device()();
      for (const PartShare& share : layout)
        parts.push_back({fmt::format("{}/{:08x}_{:03}.h5", request_.parts_folder, run, parts.size()), share});
    }
    create_nexus(request_, parts);
    open(File::Mode::update);
  }

  void open(File::Mode mode) override {
    part_numbers_.assign(request_.volume.shape.planes, -1);
    for (const auto& [path, offset, share] : nexus_blocks(request_.path, request_.volume)) {
      const auto& [volumes, slices] = share;
      if (!lies_within(volumes, request_.volume.volumes()) || !lies_within(slices, depth_))
        throw Error(path + " is damaged");
      // The master names its parts' folder, so under another name it would lose them.
      if (mode != File::Mode::read && path != request_.path &&
          paths::name_of(paths::folder_of(path)) != request_.parts_folder)
        throw Error("it was begun under another name");
      for (Index t = 0; t < volumes.count; ++t)
        for (Index i = 0; i < slices.count; ++i) part_numbers_[volumes[t] * depth_ + slices[i]] = std::ssize(parts_);
      parts_.push_back({File(path, mode), offset, volumes, slices});
      const Index dimensions = (request_.single_image ? 2 : 3) + (request_.volume.series ? 1 : 0);
      if (is_deflated()) parts_.back().index.emplace(parts_.back().file, dimensions);
    }
    if (std::count(part_numbers_.begin(), part_numbers_.end(), -1) > 0) throw Error(request_.path + " is damaged");
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    if (is_deflated()) return DeflatedPlanes::write(slice, rows, samples);
    part_of(slice).file.write_at(offset_of(slice, rows.begin), samples);
  }

  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    if (is_deflated()) return DeflatedPlanes::read(slice, rows, samples);
    part_of(slice).file.read_at(offset_of(slice, rows.begin), samples);
  }

  Delivery delivery() const override { return {is_deflated() ? std::optional(grid().form) : std::nullopt}; }

  void write_blocks(Index /*level*/, Index slice, Index first_block, DeliverySink::Streams streams) override {
    DeflatedPlanes::write_blocks(slice, first_block, streams);
  }

  void drop_all_but(const std::vector<Range>& kept) const override {
    if (is_deflated()) DeflatedPlanes::drop_all_but(kept);
  }

  void complete(const Observer& /*observer*/) override {
    for (const StoredFile& file : completing_files()) extend_hdf5_file(file.path);
  }

  std::vector<StoredFile> completing_files() const override {
    std::vector<StoredFile> files;
    for (const Part& part : parts_)
      if (is_deflated()) files.push_back({part.file.path()});
    return files;
  }

  std::vector<StoredFile> files_of(Range slices) const override {
    std::vector<StoredFile> files = is_deflated() ? DeflatedPlanes::files_of(slices) : std::vector<StoredFile>();
    files.push_back({request_.path});
    if (is_deflated()) return files;
    std::vector<bool> is_listed(parts_.size());
    for (Index slice = slices.end - 1; slice >= slices.begin; --slice) {
      if (is_listed[part_numbers_[slice]]) continue;
      is_listed[part_numbers_[slice]] = true;
      files.push_back({part_of(slice).file.path(), offset_of(slice, request_.volume.shape.rows)});
    }
    return files;
  }

  std::vector<Range> blocks() const override {
    std::vector<Range> blocks;
    for (Index slice = 0; slice < request_.volume.shape.planes; ++slice) {
      if (blocks.empty() || slice == blocks.back().end) blocks.push_back({slice, slice});
      const Part& part = part_of(slice);
      blocks.back().end = std::max(blocks.back().end, part.volumes.last() * depth_ + part.slices.last() + 1);
    }
    return blocks;
  }

 private:
  struct Part {
    File file;
    Index offset;
    Steps volumes, slices;
    std::optional<ChunkIndex> index;
  };

  const Part& part_of(Index slice) const { return parts_[part_numbers_[slice]]; }

  bool is_deflated() const { return request_.volume.tolerance.has_value(); }

  Index plane_in_part(Index slice) const {
    const Part& part = part_of(slice);
    return (slice / depth_ - part.volumes.first) / part.volumes.step * part.slices.count +
           (slice % depth_ - part.slices.first) / part.slices.step;
  }

  Index offset_of(Index slice, Index row) const {
    return part_of(slice).offset + plane_in_part(slice) * request_.volume.slice_bytes() +
           row * request_.volume.row_bytes();
  }

  StreamEntry entry_of(Index slice, Index block) const override {
    StreamEntry entry = part_of(slice).index.value().entry_of(plane_in_part(slice) * grid().count() + block);
    entry.file = part_numbers_[slice];
    return entry;
  }

  std::string path_of(Index part) const override { return parts_[part].file.path(); }

  StoreRequest request_;
  Index depth_;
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

const OutputFormat nexus_format{OutputFormat::Form::file, make_store<NexusStore>, nexus_record, own_parts};

std::string parts_folder_name(const std::string& path) { return paths::stem_of(path) + "_parts"; }

}  // namespace hst
