// Virtual datasets. HDF5 reads what their sources lack as the fill value, so each source is opened and checked here.
#include <algorithm>
#include <map>

#include "hst/error.hpp"
#include "hst/source.hpp"
#include "io/read/storage/dataset_kinds.hpp"
#include "io/read/storage/mosaic.hpp"

namespace hst {
namespace {

struct Hyperslab {
  std::vector<hsize_t> start, stride, count, block;
};

std::optional<Hyperslab> regular_hyperslab(hid_t space, const std::string& what) {
  if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) return std::nullopt;
  const std::vector<hsize_t> zeros(h5::check(H5Sget_simple_extent_ndims(space), what));
  Hyperslab slab{zeros, zeros, zeros, zeros};
  h5::check(
      H5Sget_regular_hyperslab(space, slab.start.data(), slab.stride.data(), slab.count.data(), slab.block.data()),
      what);
  return slab;
}

// A selection without an end reaches up to `limit`.
Lattice lattice_of(const Hyperslab& slab, std::size_t axis, Index limit) {
  // Beyond any shape that is accepted, and safe to multiply.
  const auto capped = [](hsize_t size) { return static_cast<Index>(std::min<hsize_t>(size, 4 * max_projections)); };
  const Index block = std::max<Index>(capped(slab.block[axis]), 1), stride = capped(slab.stride[axis]);
  Lattice lattice{capped(slab.start[axis]), capped(capped(slab.count[axis]) * capped(slab.block[axis]))};
  if (slab.count[axis] > 1 && stride > block) lattice = {lattice.start, lattice.size, block, stride};
  if (slab.count[axis] == H5S_UNLIMITED || slab.block[axis] == H5S_UNLIMITED) lattice.size = lattice.count_below(limit);
  return lattice;
}

// Empty if the selection is not a box of the stack, with adjacent columns.
std::optional<LatticeBox> box_of(const Hyperslab& slab, const Shape& limits) {
  const std::size_t rank = slab.start.size();
  if (rank == 0 || rank > 3) return std::nullopt;
  const Lattice one{0, 1};
  if (rank == 1) return LatticeBox{lattice_of(slab, 0, limits.planes), one, {0, 1}};
  const Lattice columns = lattice_of(slab, rank - 1, limits.columns);
  if (columns.end() - columns.start != columns.size) return std::nullopt;
  return LatticeBox{rank == 3 ? lattice_of(slab, 0, limits.planes) : one,
                    lattice_of(slab, rank - 2, limits.rows),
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

// In a stored name, %% is a per cent sign and %b the number of a block.
std::string expand(std::string_view pattern, Index block) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool is_escape = pattern[i] == '%' && i + 1 < pattern.size();
    if (is_escape) ++i;
    name += is_escape && pattern[i] == 'b' ? to_text(block) : to_text(pattern[i]);
  }
  return name;
}

class Mappings {
 public:
  std::vector<MosaicSource> sources;
  std::vector<Tile> tiles;
  bool are_tiles = true;              // Otherwise a mapping reshapes its source, or takes more than a box of it.
  std::optional<Index> short_source;  // One that is too small for its mapping.
  std::optional<SampleType> source_type;
  bool types_agree = true;

  Mappings(const Dataset& dataset, const OpenSource& open_source)
      : dataset_(dataset), open_source_(open_source), what_(dataset.failure()) {
    std::size_t count = 0;
    h5::check(H5Pget_virtual_count(dataset.properties.get(), &count), what_);
    for (std::size_t mapping = 0; mapping < count; ++mapping) add_mapping(mapping);
  }

 private:
  template <class Getter>
  std::string stored_name(Getter get, std::size_t mapping) const {
    std::string name(h5::check(get(dataset_.properties.get(), mapping, nullptr, 0), what_) + 1, '\0');
    name.resize(h5::check(get(dataset_.properties.get(), mapping, name.data(), name.size()), what_));
    return name;
  }

  Index add_source(const std::string& file, const std::string& path) {
    const auto [known, is_new] = numbers_.try_emplace({file, path}, std::ssize(sources));
    if (!is_new) return known->second;
    sources.emplace_back([file, path, holder = dataset_.node, open = open_source_] {
      if (file == ".") return open(holder.at("/").at(path));
      h5::Trail trail;
      const std::string found = h5::find_linked_file(file, holder.file(), trail);
      return open(h5::Node::open(found, std::move(trail)).at(path));
    });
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

  void add_tile(Index source, const std::optional<LatticeBox>& to, hid_t source_space, Index samples) {
    const Shape& whole = dataset_.info.shape;
    std::optional<LatticeBox> from;
    if (to && H5Sget_select_type(source_space) == H5S_SEL_ALL) {
      // The file does not keep the shape that the source was meant to have.
      const Shape wanted = sizes_of(*to), found = shapes_[source].value_or(wanted);
      const bool fits = found.rows == wanted.rows && found.columns == wanted.columns;
      if (fits || found.size() != wanted.size()) from = whole_planes(source, 0, wanted).from;
      if (found.rows > wanted.rows || found.columns > wanted.columns) from.reset();
    } else if (const auto slab = regular_hyperslab(source_space, what_); slab && to) {
      from = box_of(*slab, {4 * max_projections, whole.rows, whole.columns});
      const bool is_endless = slab->count[0] == H5S_UNLIMITED || slab->block[0] == H5S_UNLIMITED;
      if (from && is_endless) from->planes.size = to->planes.size;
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

  void add_mapping(std::size_t mapping) {
    const Shape& whole = dataset_.info.shape;
    const h5::Handle here(H5Pget_virtual_vspace(dataset_.properties.get(), mapping), what_);
    if (H5Sget_select_type(here.get()) == H5S_SEL_NONE) return;
    const h5::Handle there(H5Pget_virtual_srcspace(dataset_.properties.get(), mapping), what_);
    const std::string file = stored_name(H5Pget_virtual_filename, mapping);
    const std::string path = stored_name(H5Pget_virtual_dsetname, mapping);

    std::optional<Hyperslab> slab = regular_hyperslab(here.get(), what_);
    if (slab && (expand(file, 0) != expand(file, 1) || expand(path, 0) != expand(path, 1))) {
      // Each block along the unlimited axis has a source of its own.
      const std::size_t axis = std::ranges::find(slab->count, H5S_UNLIMITED) - slab->count.begin();
      if (axis >= std::min(slab->count.size(), dataset_.dimensions.size()) || slab->stride[axis] == 0)
        throw Error(what_ + ": its mapping is damaged");
      slab->count[axis] = 1;
      for (Index block = 0; slab->start[axis] < dataset_.dimensions[axis]; ++block) {
        add_tile(add_source(expand(file, block), expand(path, block)), box_of(*slab, whole), there.get(), 0);
        slab->start[axis] += slab->stride[axis];
      }
      return;
    }
    std::optional<LatticeBox> to = slab ? box_of(*slab, whole) : std::nullopt;
    if (H5Sget_select_type(here.get()) == H5S_SEL_ALL) to = whole_planes(0, 0, whole).to;
    add_tile(add_source(expand(file, 0), expand(path, 0)), to, there.get(), H5Sget_select_npoints(here.get()));
  }

  const Dataset& dataset_;
  const OpenSource& open_source_;
  std::string what_;
  std::map<std::pair<std::string, std::string>, Index> numbers_;
  std::vector<std::optional<Shape>> shapes_;
};

// For mappings that are no tiles. It cannot tell which frames a gap in a source costs, so it allows none.
StackPtr open_checked_through_library(Dataset dataset, const std::vector<MosaicSource>& sources) {
  StackInfo& info = dataset.info;
  const std::string what = dataset.failure();
  std::vector<std::string> files;
  for (const MosaicSource& open : sources) {
    const StackPtr stack = open();
    const StackInfo& source = stack->info();
    if (!source.missing_planes.empty())
      throw Error(concat(what, ": frames of ", source.name, " are missing: ", source.missing_because));
    files.insert(files.end(), source.files.begin(), source.files.end());
    add_new(info.warnings, source.warnings);
  }
  add_new(info.files, files);
  // HDF5 keeps them all open, and reads those that it cannot open as the fill value.
  if (2 * std::ssize(info.files) + 16 > open_file_limit())
    throw Error(
        concat(what, ": its ", info.files.size(), " files must be open at once; raise the limit with ulimit -n"));

  std::vector<bool> untouched(info.shape.planes, true);
  std::size_t count = 0;
  h5::check(H5Pget_virtual_count(dataset.properties.get(), &count), what);
  for (std::size_t mapping = 0; mapping < count; ++mapping) {
    const h5::Handle here(H5Pget_virtual_vspace(dataset.properties.get(), mapping), what);
    std::array<hsize_t, H5S_MAX_RANK> first{}, last{};
    if (H5Sget_select_bounds(here.get(), first.data(), last.data()) < 0) continue;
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
  Mappings mappings(dataset, open_source);
  info.storage = "virtual, over " + count_text(std::ssize(mappings.sources), "source");
  info.missing_because = "no source is mapped to them";
  const bool is_mosaic = mappings.are_tiles && mappings.types_agree;
  if (!is_mosaic && mappings.short_source) {
    const StackInfo source = mappings.sources[*mappings.short_source]()->info();
    throw Error(concat(info.name, " maps more of ", source.name, " than its shape of ", shape_text(source.shape)));
  }
  if (!is_mosaic) return open_checked_through_library(std::move(dataset), mappings.sources);
  // The samples are the sources'; converting them to the type that the dataset declares could only lose something.
  info.type = mappings.source_type.value_or(info.type);
  info.fill = dataset.fill_as(info.type);
  return open_mosaic(std::move(info), std::move(mappings.sources), std::move(mappings.tiles));
}

}  // namespace hst
