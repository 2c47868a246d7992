#include "io/read/storage/open_dataset.hpp"

#include "hst/error.hpp"
#include "io/read/storage/dataset_kinds.hpp"

namespace hst {
namespace {

// `depth` counts the virtual datasets that led here.
StackPtr open_at_depth(const h5::Node& node, int depth) {
  constexpr int max_depth = 4;
  const h5::Lock lock;
  Dataset dataset = describe_dataset(node);
  StackInfo& info = dataset.info;
  const H5D_layout_t layout = H5Pget_layout(dataset.properties.get());
  if (info.shape.size() > 0) {
    if (layout == H5D_CONTIGUOUS) return open_contiguous(std::move(dataset));
    if (layout == H5D_CHUNKED) return open_chunked(std::move(dataset));
    if (layout == H5D_VIRTUAL) {
      if (depth >= max_depth) throw Error(info.name + " is part of a loop of virtual datasets");
      return open_virtual(std::move(dataset),
                          [depth](const h5::Node& source) { return open_at_depth(source, depth + 1); });
    }
  }
  info.storage = info.shape.size() > 0 ? "compact" : "empty";
  return open_through_library(std::move(dataset));
}

}  // namespace

StackPtr open_dataset(const h5::Node& node) { return open_at_depth(node, 0); }

}  // namespace hst
