// Virtual datasets. HDF5 reads what their sources lack as the fill value, so each source is opened and checked here.
#include <algorithm>
#include <map>

#include "hst/error.hpp"
#include "hst/source.hpp"
#include "io/read/storage/dataset_kinds.hpp"
#include "io/read/storage/mapping.hpp"

namespace hst {
namespace {

// Empty if the selection is not a box of the stack, with adjacent columns.
std::optional<LatticeBox> box_of(const Hyperslab& slab, const Shape& limits) {
  const std::size_t rank = slab.start.size();
  if (rank == 0 || rank > 3) return std::nullopt;
  const Lattice one{0, 1};
  if (rank == 1) return LatticeBox{slab.lattice(0, limits.planes), one, {0, 1}};
  const Lattice columns = slab.lattice(rank - 1, limits.columns);
  if (columns.end() - columns.start != columns.size) return std::nullopt;
  return LatticeBox{rank == 3 ? slab.lattice(0, limits.planes) : one,
                    slab.lattice(rank - 2, limits.rows),
                    {columns.start, columns.end()}};
}

Shape sizes_of(const LatticeBox& box) { return {box.planes.size, box.rows.size, box.columns.size()}; }

// `samples` is how many the selection is meant to have.
bool reaches_past(const Shape& source, hid_t selection, Index samples) {
  if (H5Sget_select_type(selection) == H5S_SEL_ALL) return source.size() < samples;
  std::vector<hsize_t> first(std::max(H5Sget_simple_extent_ndims(selection), 0)), ends = first;
  if (H5Sget_select_bounds(selection, first.data(), ends.data()) < 0) return false;
  for (hsize_t& end : ends) ++end;  // An unlimited one wraps to 0.
  const Shape needed = shape_of(ends);
  return needed.planes > source.planes || needed.rows > source.rows || needed.columns > source.columns;
}

class Tiling {
 public:
  std::vector<MosaicSource> sources;
  std::vector<Tile> tiles;
  bool are_tiles = true;              // Otherwise a mapping reshapes its source, or takes more than a box of it.
  std::optional<Index> short_source;  // One that is too small for its mapping.
  std::optional<SampleType> source_type;
  bool types_agree = true;

  Tiling(const Dataset& dataset, const std::vector<Mapping>& mappings, const OpenSource& open_source)
      : dataset_(dataset), open_source_(open_source) {
    for (const Mapping& mapping : mappings) add_mapping(mapping);
  }

 private:
  Index add_source(const std::string& file, const std::string& path) {
    const auto [known, is_new] = numbers_.try_emplace({file, path}, std::ssize(sources));
    if (!is_new) return known->second;
    sources.emplace_back(
        [file, path, holder = dataset_.node, open = open_source_] { return open(find_source(holder, file, path)); });
    shapes_.emplace_back();
    try {
      const StackPtr stack = sources.back()();
      shapes_.back() = stack->info().shape;
      types_agree = types_agree && source_type.value_or(stack->info().type) == stack->info().type;
      source_type = stack->info().type;
    } catch (const Error&) {
      // The mosaic reports it, with the frames that it costs.
    }
    return known->second;
  }

  void add_tile(Index source, const std::optional<LatticeBox>& to, const Mapping& mapping, Index samples) {
    const hid_t source_space = mapping.there.get();
    const Shape& whole = dataset_.info.shape;
    std::optional<LatticeBox> from;
    if (to && H5Sget_select_type(source_space) == H5S_SEL_ALL) {
      // The file does not keep the shape that the source was meant to have.
      const Shape wanted = sizes_of(*to), found = shapes_[source].value_or(wanted);
      const bool fits = found.rows == wanted.rows && found.columns == wanted.columns;
      if (fits || found.size() != wanted.size()) from = whole_planes(source, 0, wanted).from;
      if (found.rows > wanted.rows || found.columns > wanted.columns) from.reset();
    } else if (const std::optional<Hyperslab>& slab = mapping.from; slab && to) {
      from = box_of(*slab, {4 * max_projections, whole.rows, whole.columns});
      if (from && slab->endless_axis() == 0) from->planes.size = to->planes.size;
    }
    if (shapes_[source] && reaches_past(*shapes_[source], source_space, samples)) short_source = source;
    if (!from || sizes_of(*from) != sizes_of(*to)) {
      are_tiles = false;
      return;
    }
    // A dataset may have shrunk since it was mapped.
    Tile tile{source, *from, *to};
    tile.from.planes.size = tile.to.planes.size = to->planes.count_below(whole.planes);
    tile.from.rows.size = tile.to.rows.size = to->rows.count_below(whole.rows);
    tile.to.columns = to->columns.within({0, whole.columns});
    tile.from.columns.end = tile.from.columns.begin + tile.to.columns.size();
    if (sizes_of(tile.to).size() > 0) tiles.push_back(tile);
  }

  void add_mapping(const Mapping& mapping) {
    const Shape& whole = dataset_.info.shape;
    std::optional<Hyperslab> slab = mapping.to;
    if (slab && mapping.is_numbered()) {
      const std::size_t axis = slab->endless_axis();
      slab->count[axis] = 1;
      for (Index block = 0; slab->start[axis] < dataset_.dimensions[axis]; ++block) {
        add_tile(add_source(mapping.file(block), mapping.path(block)), box_of(*slab, whole), mapping, 0);
        slab->start[axis] += slab->stride[axis];
      }
      return;
    }
    std::optional<LatticeBox> to = slab ? box_of(*slab, whole) : std::nullopt;
    if (H5Sget_select_type(mapping.here.get()) == H5S_SEL_ALL) to = whole_planes(0, 0, whole).to;
    add_tile(add_source(mapping.file(0), mapping.path(0)), to, mapping, H5Sget_select_npoints(mapping.here.get()));
  }

  const Dataset& dataset_;
  const OpenSource& open_source_;
  std::map<std::pair<std::string, std::string>, Index> numbers_;
  std::vector<std::optional<Shape>> shapes_;
};

// For mappings that are no tiles. It cannot tell which frames a gap in a source costs, so it allows none.
StackPtr open_checked_through_library(Dataset dataset, const std::vector<Mapping>& mappings,
                                      const std::vector<MosaicSource>& sources) {
  StackInfo& info = dataset.info;
  const std::string what = dataset.failure();
  std::vector<std::string> files;
  for (const MosaicSource& open : sources) {
    const StackPtr stack = open();
    const StackInfo& source = stack->info();
    if (!source.missing_planes.empty())
      throw Error(concat(what, ": frames of ", source.name, " are missing: ", source.missing_because));
    if (!source.moved_file.empty())
      throw Error(concat(what, ": only HDF5 itself can follow its mappings, and it would not find ", source.moved_file,
                         ". Put that file where the virtual dataset expects it"));
    files.insert(files.end(), source.files.begin(), source.files.end());
    add_new(info.warnings, source.warnings);
  }
  add_new(info.files, files);
  // HDF5 keeps them all open, and reads those that it cannot open as the fill value.
  if (2 * std::ssize(info.files) + 16 > open_file_limit())
    throw Error(
        concat(what, ": its ", info.files.size(), " files must be open at once; raise the limit with ulimit -n"));

  std::vector<bool> untouched(info.shape.planes, true);
  for (const Mapping& mapping : mappings) {
    std::array<hsize_t, H5S_MAX_RANK> first{}, last{};
    if (H5Sget_select_bounds(mapping.here.get(), first.data(), last.data()) < 0) continue;
    const std::size_t axes =
        dataset.dimensions.size() == 1 ? 1 : std::max<std::size_t>(dataset.dimensions.size(), 2) - 2;
    const auto plane_at = [&](const std::array<hsize_t, H5S_MAX_RANK>& corner) {
      hsize_t plane = 0;
      for (std::size_t axis = 0; axis < axes; ++axis)
        plane = plane * dataset.dimensions[axis] + std::min(corner[axis], dataset.dimensions[axis] - 1);
      return plane;
    };
    for (hsize_t plane = plane_at(first); plane <= plane_at(last); ++plane) untouched[plane] = false;
  }
  info.missing_planes = ranges_of(untouched);
  return open_through_library(std::move(dataset));
}

}  // namespace

StackPtr open_virtual(Dataset dataset, const OpenSource& open_source) {
  StackInfo& info = dataset.info;
  const std::vector<Mapping> mappings = read_mappings(dataset);
  extend_past_lost_sources(dataset, mappings);
  info.storage = "empty";
  if (info.shape.size() == 0) return open_through_library(std::move(dataset));
  Tiling tiling(dataset, mappings, open_source);
  info.storage = "virtual, over " + count_text(std::ssize(tiling.sources), "source");
  info.missing_because = "no source is mapped to them";
  const bool is_mosaic = tiling.are_tiles && tiling.types_agree;
  if (!is_mosaic && tiling.short_source) {
    const StackInfo source = tiling.sources[*tiling.short_source]()->info();
    throw Error(concat(info.name, " maps more of ", source.name, " than its shape of ", shape_text(source.shape)));
  }
  if (!is_mosaic) return open_checked_through_library(std::move(dataset), mappings, tiling.sources);
  // The samples are the sources'; converting them to the type that the dataset declares could only lose something.
  info.type = tiling.source_type.value_or(info.type);
  info.fill = dataset.fill_as(info.type);
  return open_mosaic(std::move(info), std::move(tiling.sources), std::move(tiling.tiles));
}

}  // namespace hst
