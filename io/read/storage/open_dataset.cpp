#include "io/read/storage/open_dataset.hpp"

#include <algorithm>
#include <map>

#include "hst/error.hpp"
#include "io/read/storage/dataset_kinds.hpp"

namespace hst {
namespace {

// Not an Error, which would count as one lost source, and let every other mapping run into the same loop.
struct EndlessNesting : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The way down to a source.
struct Descent {
  std::vector<std::string> above;  // The identities of the virtual datasets that led here.
  // Virtual datasets that many others map are opened once. It expires when the topmost is open.
  std::weak_ptr<std::map<std::string, StackPtr>> opened;
};

StackPtr open_below(const h5::Node& node, const Descent& descent);

StackPtr open_nested(Dataset dataset, Descent descent) {
  constexpr std::size_t max_depth = 4, most_kept_open = 64;
  const std::string identity = dataset.node.identity(), &name = dataset.info.name;
  if (std::ranges::count(descent.above, identity) > 0)
    throw EndlessNesting(name + " is part of a loop of virtual datasets");
  if (descent.above.size() >= max_depth)
    throw EndlessNesting(concat(name, " lies below ", max_depth, " other virtual datasets, which is past the limit"));
  descent.above.push_back(identity);
  const std::string key = concat(identity, '/', descent.above.size(), '/', dataset.info.moved_file);
  const auto opened = descent.opened.lock();
  if (opened && opened->contains(key)) return opened->at(key);
  StackPtr stack =
      open_virtual(std::move(dataset), [descent](const h5::Node& source) { return open_below(source, descent); });
  if (opened && opened->size() < most_kept_open) opened->emplace(key, stack);
  return stack;
}

StackPtr open_below(const h5::Node& node, const Descent& descent) {
  const h5::Lock lock;
  Dataset dataset = describe_dataset(node);
  StackInfo& info = dataset.info;
  const H5D_layout_t layout = H5Pget_layout(dataset.properties.get());
  if (layout == H5D_VIRTUAL) return open_nested(std::move(dataset), descent);
  if (info.shape.size() > 0) {
    if (layout == H5D_CONTIGUOUS) return open_contiguous(std::move(dataset));
    if (layout == H5D_CHUNKED) return open_chunked(std::move(dataset));
  }
  info.storage = info.shape.size() > 0 ? "compact" : "empty";
  return open_through_library(std::move(dataset));
}

}  // namespace

StackPtr open_dataset(const h5::Node& node) {
  const auto opened = std::make_shared<std::map<std::string, StackPtr>>();
  try {
    return open_below(node, {.opened = opened});
  } catch (const EndlessNesting& nesting) {
    throw Error(nesting.what());
  }
}

}  // namespace hst
