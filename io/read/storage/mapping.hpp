// What a virtual dataset says of its sources. The caller of each function holds the lock.
#pragma once

#include <optional>

#include "io/read/storage/dataset.hpp"
#include "io/read/storage/mosaic.hpp"

namespace hst {

struct Hyperslab {
  std::vector<hsize_t> start, stride, count, block;

  // Past the last axis, if the selection has an end.
  std::size_t endless_axis() const;
  // A selection without an end reaches up to `limit`.
  Lattice lattice(std::size_t axis, Index limit) const;
};

struct Mapping {
  h5::Handle here, there;                  // What it selects of the virtual dataset, and of the source.
  std::optional<Hyperslab> to, from;       // The same, if they are regular.
  std::string file_pattern, path_pattern;  // %% is a per cent sign, and %b the number of a block.

  std::string file(Index block) const;
  std::string path(Index block) const;
  // Whether each block along the endless axis has a source of its own.
  bool is_numbered() const { return file(0) != file(1) || path(0) != path(1); }
};

// Those that select something.
std::vector<Mapping> read_mappings(const Dataset& dataset);

h5::Node find_source(const h5::Node& holder, const std::string& file, const std::string& path);

// HDF5 ends an endless mapping at the first source that it misses. This takes the dataset's shape on to the last source
// that is there, and to the size it was saved with if one is lost, so that the loss shows as missing frames.
void extend_past_lost_sources(Dataset& dataset, const std::vector<Mapping>& mappings);

}  // namespace hst
