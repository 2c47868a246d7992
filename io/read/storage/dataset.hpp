// What HDF5 says of a dataset, whatever its kind of storage.
#pragma once

#include <vector>

#include "io/hdf5/node.hpp"
#include "io/read/storage/stack.hpp"

namespace hst {

struct Dataset {
  h5::Node node;
  std::vector<hsize_t> dimensions;
  h5::Handle properties;
  StackInfo info;
  bool is_plain = false;  // Its bytes are those of info.type, in either order.
  bool swapped = false;

  std::string failure() const { return "cannot read " + info.name; }
  std::vector<hsize_t> coordinates(Index plane, Index row, Index column) const;
  // The planes along the last of the dimensions that count them.
  Index inner_planes() const;
  // The fill value, as a sample of `type`.
  std::array<std::byte, 8> fill_as(SampleType type) const;
};

Shape shape_of(std::span<const hsize_t> dimensions);

// The caller holds the lock.
Dataset describe_dataset(const h5::Node& node);

}  // namespace hst
