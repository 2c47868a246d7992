// Frames in an HDF5 file that no layout describes.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

struct NamedFrames {
  StackPtr stack;
  h5::Node dataset;    // Or the group, if the stack is a series of datasets.
  std::string folder;  // The path of the group that offers it, in the file that was named.
  std::vector<std::string> warnings;
};

// The dataset at `path`; or the one that the group there offers as its signal, or else its only stack of images.
NamedFrames find_named_frames(const h5::Node& root, const std::string& path);

// data_000001, data_000002 and so on as one stack, as Eiger's masters link them. Empty if the group has none.
StackPtr open_numbered_data(const h5::Node& group);

}  // namespace hst
