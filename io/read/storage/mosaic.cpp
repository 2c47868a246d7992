#include "io/read/storage/mosaic.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "hst/error.hpp"

namespace hst {
namespace {

// The runs of the source that stand for these runs of the mosaic.
Runs source_runs(const Runs& runs, const Lattice& in_mosaic, const Lattice& in_source) {
  Runs mapped;
  for (const Run& run : runs) {
    const Index end = std::min(run.from + run.count, in_mosaic.end());
    for (Index position = std::max(run.from, in_mosaic.start); position < end; ++position)
      if (const auto number = in_mosaic.number_of(position))
        append(mapped, in_source.position(*number), run.to + position - run.from);
  }
  return mapped;
}

void check_type(const StackInfo& source, const StackInfo& mosaic) {
  if (source.type != mosaic.type)
    throw Error(concat(source.name, " holds ", name_of(source.type), ", but the other frames ", name_of(mosaic.type)));
}

class MosaicStack : public Stack {
 public:
  MosaicStack(StackInfo info, std::vector<MosaicSource> sources, std::vector<Tile> tiles, bool has_gaps)
      : Stack(std::move(info)),
        sources_(std::move(sources)),
        tiles_(std::move(tiles)),
        has_gaps_(has_gaps),
        open_(sources_.size()) {
    const auto overlap = [](const Tile& a, const Tile& b) { return a.to.planes.end() > b.to.planes.start; };
    in_order_ = std::ranges::adjacent_find(tiles_, overlap) == tiles_.end();
  }

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type);
    if (has_gaps_) {
      const Bytes filled = scratch.decoded.get(selection.columns.size() * bytes);
      for (Index at = 0; at < std::ssize(filled); at += bytes) std::memcpy(&filled[at], info().fill.data(), bytes);
      for_each_row(selection, target, [&](std::byte* row) { std::memcpy(row, filled.data(), filled.size()); });
    }
    for_each_source(selection, target, [&](const Stack& stack, const Selection& part, const Target& to) {
      stack.read(part, to, scratch);
    });
  }

  // Tiles that overlap would be decoded in any order.
  bool read_coded(const Selection& selection, const Target& target, Scratch& scratch,
                  BlockDecoder& decoder) const override {
    bool is_offered = !has_gaps_ && in_order_ && info().decodes_rows_apart;
    if (!is_offered) return false;
    for_each_source(selection, target, [&](const Stack& stack, const Selection& part, const Target& to) {
      is_offered = is_offered && stack.read_coded(part, to, scratch, decoder);
    });
    return is_offered;
  }

 private:
  template <class Visit>
  void for_each_source(const Selection& selection, const Target& target, const Visit& visit) const {
    for (const Tile& tile : tiles_near(selection.planes)) {
      const Range columns = selection.columns.within(tile.to.columns);
      Selection part{.planes = source_runs(selection.planes, tile.to.planes, tile.from.planes),
                     .columns = columns.shifted(tile.from.columns.begin - tile.to.columns.begin)};
      if (part.planes.empty() || columns.empty()) continue;
      part.rows = source_runs(selection.rows, tile.to.rows, tile.from.rows);
      if (part.rows.empty()) continue;
      const StackPtr stack = source(tile.source);
      if (!holds(stack->info(), part)) throw Error(stack->info().name + " has changed while it was being read");
      visit(*stack, part, target.shifted((columns.begin - selection.columns.begin) * sample_bytes(info().type)));
    }
  }

  bool holds(const StackInfo& stored, const Selection& part) const {
    const auto below = [](const Runs& runs, Index size) {
      return std::ranges::all_of(runs, [&](const Run& run) { return run.from + run.count <= size; });
    };
    return stored.type == info().type && below(part.planes, stored.shape.planes) &&
           below(part.rows, stored.shape.rows) && part.columns.end <= stored.shape.columns;
  }

  std::span<const Tile> tiles_near(const Runs& planes) const {
    if (!in_order_) return tiles_;
    Range reach{info().shape.planes, 0};
    for (const Run& run : planes) reach = {std::min(reach.begin, run.from), std::max(reach.end, run.from + run.count)};
    const auto first = std::partition_point(tiles_.begin(), tiles_.end(),
                                            [&](const Tile& tile) { return tile.to.planes.end() <= reach.begin; });
    return {first, std::partition_point(first, tiles_.end(),
                                        [&](const Tile& tile) { return tile.to.planes.start < reach.end; })};
  }

  // The mutex is not held while a source opens or closes, since that takes HDF5's lock.
  StackPtr source(Index number) const {
    {
      const std::lock_guard guard(mutex_);
      if (open_[number]) return open_[number];
    }
    const StackPtr stack = sources_[number]();
    StackPtr oldest;
    const std::lock_guard guard(mutex_);
    if (open_[number]) return open_[number];
    opened_.push_back(number);
    if (std::ssize(opened_) > max_open_) {
      oldest = std::move(open_[opened_.front()]);
      opened_.pop_front();
    }
    return open_[number] = stack;
  }

  std::vector<MosaicSource> sources_;
  std::vector<Tile> tiles_;
  bool has_gaps_, in_order_ = false;
  // A source takes two descriptors, and HDF5 about a megabyte for each open file.
  Index max_open_ = std::clamp<Index>(open_file_limit() / 16, 1, 32);
  mutable std::mutex mutex_;
  mutable std::vector<StackPtr> open_;
  mutable std::deque<Index> opened_;
};

// What is known of one axis of the mosaic.
struct Coverage {
  std::vector<bool> untouched, missing;

  explicit Coverage(Index size) : untouched(size, true), missing(size) {}

  // `gaps` are positions in the source.
  void add(const Lattice& in_mosaic, const Lattice& in_source, const std::vector<Range>& gaps) {
    for (Index number = 0; number < in_mosaic.size; ++number) untouched[in_mosaic.position(number)] = false;
    for (const Range& gap : gaps)
      for (Index number = in_source.count_below(gap.begin); number < in_source.count_below(gap.end); ++number)
        missing[in_mosaic.position(number)] = true;
  }
  std::vector<Range> all_missing() const {
    std::vector<bool> either = missing;
    for (std::size_t i = 0; i < either.size(); ++i) either[i] = either[i] || untouched[i];
    return ranges_of(either);
  }
};

}  // namespace

Index Lattice::count_below(Index limit) const {
  const Index reach = std::max<Index>(limit - start, 0);
  return std::min(size, reach / stride * block + std::min(reach % stride, block));
}

std::optional<Index> Lattice::number_of(Index position) const {
  const Index number = count_below(position);
  return count_below(position + 1) > number ? std::optional(number) : std::nullopt;
}

Tile whole_planes(Index source, Index first, const Shape& shape) {
  const Lattice rows{0, shape.rows};
  const Range columns{0, shape.columns};
  return {source, {{0, shape.planes}, rows, columns}, {{first, shape.planes}, rows, columns}};
}

Index open_file_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, 1 << 20)) : 256;
}

StackPtr open_mosaic(StackInfo info, std::vector<MosaicSource> sources, std::vector<Tile> tiles) {
  std::vector<std::vector<const Tile*>> tiles_of(sources.size());
  for (const Tile& tile : tiles) tiles_of[tile.source].push_back(&tile);

  Coverage planes(info.shape.planes), rows(info.shape.rows);
  std::vector<std::string> files, causes;
  bool has_gaps = false, warned = false;
  for (std::size_t number = 0; number < sources.size(); ++number) {
    StackInfo source;  // If it stays empty, it lacks everything.
    std::string cause;
    try {
      const StackPtr stack = sources[number]();
      check_type(stack->info(), info);
      source = stack->info();
      cause = source.missing_planes.empty() ? source.name + " has only the shape " + shape_text(source.shape)
                                            : "in " + source.name + ", " + source.missing_because;
    } catch (const Error& error) {
      cause = error.what();
    }
    files.insert(files.end(), source.files.begin(), source.files.end());
    // The sources of one mosaic have mostly moved together.
    if (!source.warnings.empty() && !std::exchange(warned, true)) add_new(info.warnings, source.warnings);
    if (!source.moved_file.empty()) info.moved_file = source.moved_file;
    if (source.compression != "none") info.compression = source.compression;
    info.decodes_rows_apart = info.decodes_rows_apart || source.decodes_rows_apart;
    info.bytes_per_reader = std::max(info.bytes_per_reader, source.bytes_per_reader);

    for (const Tile* tile : tiles_of[number]) {
      const LatticeBox &from = tile->from, &to = tile->to;
      const bool too_few_planes = from.planes.end() > source.shape.planes;
      const bool too_small = from.rows.end() > source.shape.rows || from.columns.end > source.shape.columns;
      std::vector<Range> plane_gaps = source.missing_planes, row_gaps = source.missing_rows;
      if (too_few_planes || too_small) {
        plane_gaps.push_back({too_small ? 0 : source.shape.planes, from.planes.end()});
        row_gaps.push_back({0, from.rows.end()});
      }
      planes.add(to.planes, from.planes, plane_gaps);
      rows.add(to.rows, from.rows, row_gaps);
      if (!plane_gaps.empty() && !cause.empty()) causes.push_back(std::exchange(cause, {}));
      has_gaps = has_gaps || to.rows.size < info.shape.rows || to.columns.size() < info.shape.columns;
      // Interleaved sources spread a block over more planes.
      info.block_planes = std::max(info.block_planes, source.block_planes == 1 || to.planes.size == 0
                                                          ? 1
                                                          : source.block_planes * to.planes.stride / to.planes.block);
      info.block_rows = std::max(info.block_rows, source.block_rows);
    }
  }
  add_new(info.files, files);
  info.block_planes = std::min(info.block_planes, info.shape.planes);
  info.block_rows = std::min(info.block_rows, info.shape.rows);
  info.missing_planes = planes.all_missing();
  info.missing_rows = rows.all_missing();
  has_gaps = has_gaps || std::ranges::find(planes.untouched, true) != planes.untouched.end();
  if (!causes.empty())
    info.missing_because = concat(
        causes[0], causes.size() == 1 ? "" : concat(" (", count_text(std::ssize(causes) - 1, "other source"), " too)"));
  return std::make_shared<MosaicStack>(std::move(info), std::move(sources), std::move(tiles), has_gaps);
}

}  // namespace hst
