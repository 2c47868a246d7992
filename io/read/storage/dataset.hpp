// HDF5 datasets as stacks. HDF5 says where the bytes are; they are read and decoded outside its lock where possible.
#pragma once

#include <vector>

#include "io/hdf5/node.hpp"
#include "io/read/storage/stack.hpp"

namespace hst {

// One dimension counts planes and two make one image. Beyond three, the leading ones together count planes.
// `depth` counts the virtual datasets that led here.
StackPtr open_dataset(const h5::Node& node, int depth = 0);

// The rest is for the kinds of dataset.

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

// These expect the caller to hold the lock.
StackPtr open_chunked(Dataset dataset);
StackPtr open_virtual(Dataset dataset, int depth);
// Reads through HDF5 itself, one thread at a time.
StackPtr open_through_library(Dataset dataset);

}  // namespace hst
