#include "io/read/storage/mapping.hpp"

#include <algorithm>

#include "hst/error.hpp"
#include "hst/source.hpp"

namespace hst {
namespace {

// Beyond any shape that is accepted, and safe to multiply.
Index capped_size(hsize_t size) { return static_cast<Index>(std::min<hsize_t>(size, 4 * max_projections)); }

std::optional<Hyperslab> regular_hyperslab(hid_t space, const std::string& what) {
  if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) return std::nullopt;
  const std::vector<hsize_t> zeros(h5::check(H5Sget_simple_extent_ndims(space), what));
  Hyperslab slab{zeros, zeros, zeros, zeros};
  h5::check(
      H5Sget_regular_hyperslab(space, slab.start.data(), slab.stride.data(), slab.count.data(), slab.block.data()),
      what);
  return slab;
}

std::string expand(std::string_view pattern, Index block) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool is_escape = pattern[i] == '%' && i + 1 < pattern.size();
    if (is_escape) ++i;
    name += is_escape && pattern[i] == 'b' ? to_text(block) : to_text(pattern[i]);
  }
  return name;
}

// One more than the last block that has its source, looking past gaps of up to `longest_gap`.
Index numbered_blocks(const h5::Node& holder, const Mapping& mapping, Index longest_gap) {
  const bool numbers_files = mapping.file(0) != mapping.file(1);
  std::optional<h5::Node> root;
  if (!numbers_files) root = find_source(holder, mapping.file(0), "/");
  Index blocks = 0;
  std::optional<std::string> previous;
  for (Index block = 0; block < blocks + longest_gap; ++block) {
    h5::Trail trail;
    const std::optional<std::string> file =
        root ? std::nullopt : h5::seek_linked_file(mapping.file(block), holder.file(), h5::Linked::as_source, trail);
    // Where folders are numbered, one file of the same name would stand in for all of them.
    if (root ? root->has(mapping.path(block)) : file && file != previous) blocks = block + 1;
    if (file) previous = file;
  }
  return blocks;
}

// Where an endless mapping ends along its axis, if the dataset was saved with the size `saved`.
Index reach_of(const Dataset& dataset, const Mapping& mapping, const Hyperslab& to, Index saved, Index longest_gap) {
  const std::size_t axis = to.endless_axis();
  Lattice lattice = to.lattice(axis, 4 * max_projections);
  try {
    if (mapping.is_numbered()) {
      const Index blocks = numbered_blocks(dataset.node, mapping, longest_gap), each = capped_size(to.block[axis]);
      if (blocks == 0 || lattice.count_below(saved) > (blocks + longest_gap) * each) {
        find_source(dataset.node, mapping.file(blocks), mapping.path(blocks));
      }
      lattice.size = std::min(lattice.size, blocks * each);
      return std::max(lattice.end(), saved);
    }
    const std::vector<hsize_t> source = find_source(dataset.node, mapping.file(0), mapping.path(0)).dimensions();
    if (!mapping.from || mapping.from->endless_axis() >= source.size()) return 0;
    const std::size_t its_axis = mapping.from->endless_axis();
    lattice.size = mapping.from->lattice(its_axis, capped_size(source[its_axis])).size;
    return lattice.size == 0 ? 0 : lattice.end();
  } catch (const Error&) {
    // Otherwise no frame would be missed.
    if (mapping.is_numbered() || lattice.start >= std::max(saved, capped_size(dataset.dimensions[axis]))) throw;
    return saved;
  }
}

}  // namespace

std::size_t Hyperslab::endless_axis() const {
  std::size_t axis = 0;
  while (axis < count.size() && count[axis] != H5S_UNLIMITED && block[axis] != H5S_UNLIMITED) ++axis;
  return axis;
}

Lattice Hyperslab::lattice(std::size_t axis, Index limit) const {
  const Index each = std::max<Index>(capped_size(block[axis]), 1), step = capped_size(stride[axis]);
  Lattice made{capped_size(start[axis]), capped_size(capped_size(count[axis]) * capped_size(block[axis]))};
  if (count[axis] > 1 && step > each) made = {made.start, made.size, each, step};
  if (axis == endless_axis()) made.size = made.count_below(limit);
  return made;
}

std::string Mapping::file(Index block) const { return expand(file_pattern, block); }
std::string Mapping::path(Index block) const { return expand(path_pattern, block); }

std::vector<Mapping> read_mappings(const Dataset& dataset) {
  const std::string what = dataset.failure();
  const hid_t properties = dataset.properties.get();
  std::size_t count = 0;
  h5::check(H5Pget_virtual_count(properties, &count), what);
  std::vector<Mapping> mappings;
  for (std::size_t number = 0; number < count; ++number) {
    const auto stored_name = [&](auto get) {
      std::string name(h5::check(get(properties, number, nullptr, 0), what) + 1, '\0');
      name.resize(h5::check(get(properties, number, name.data(), name.size()), what));
      return name;
    };
    Mapping mapping{h5::Handle(H5Pget_virtual_vspace(properties, number), what)};
    if (H5Sget_select_type(mapping.here.get()) == H5S_SEL_NONE) continue;
    mapping.there = h5::Handle(H5Pget_virtual_srcspace(properties, number), what);
    mapping.to = regular_hyperslab(mapping.here.get(), what);
    mapping.from = regular_hyperslab(mapping.there.get(), what);
    mapping.file_pattern = stored_name(H5Pget_virtual_filename);
    mapping.path_pattern = stored_name(H5Pget_virtual_dsetname);
    const std::optional<Hyperslab>& to = mapping.to;
    if ((to && to->count.size() != dataset.dimensions.size()) ||
        (mapping.is_numbered() &&
         (!to || to->endless_axis() == to->count.size() || to->stride[to->endless_axis()] == 0)))
      throw Error(what + ": its mapping is damaged");
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

h5::Node find_source(const h5::Node& holder, const std::string& file, const std::string& path) {
  h5::Trail trail;
  const std::string found =
      file == "." ? holder.file() : h5::find_linked_file(file, holder.file(), h5::Linked::as_source, trail);
  return h5::Node::open(found, std::move(trail)).at(path);
}

void extend_past_lost_sources(Dataset& dataset, const std::vector<Mapping>& mappings) {
  const Index numbered = std::ranges::count_if(mappings, &Mapping::is_numbered);
  const Index longest_gap = std::max<Index>(1000 / std::max<Index>(numbered, 1), 8);
  for (const Mapping& mapping : mappings) {
    if (!mapping.to || mapping.to->endless_axis() == dataset.dimensions.size()) continue;
    const std::size_t axis = mapping.to->endless_axis();
    std::vector<hsize_t> saved(dataset.dimensions.size());
    h5::check(H5Sget_simple_extent_dims(mapping.here.get(), saved.data(), nullptr), dataset.failure());
    const Index reach = reach_of(dataset, mapping, *mapping.to, capped_size(saved[axis]), longest_gap);
    dataset.dimensions[axis] = std::max<hsize_t>(dataset.dimensions[axis], reach);
  }
  dataset.info.shape = shape_of(dataset.dimensions);
  check_limits(dataset.info.shape, dataset.info.name);
}

}  // namespace hst
