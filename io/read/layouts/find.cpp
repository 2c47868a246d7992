// Finds out which layout a file has.
#include <algorithm>

#include "engine/settings/parse.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

const Layout* layout_of(const h5::Node& group) {
  for (const Layout* layout :
       {&nxtomo_layout, &diamond_layout, &data_exchange_layout, &als_legacy_layout, &bliss_layout})
    if (layout->matches(group)) return layout;
  return nullptr;
}

struct Search {
  std::vector<std::pair<h5::Node, const Layout*>> entries;
  std::vector<std::string> paths;
  std::string lost_entry;  // Why a link at the top leads nowhere.

  void look(const h5::Node& group, const std::string& path, int levels_below) {
    if (const Layout* const layout = layout_of(group)) {
      entries.emplace_back(group, layout);
      paths.push_back(path);
      return;
    }
    if (levels_below == 0) return;
    std::vector<std::string> names = group.children();
    sort_naturally(names);
    for (const std::string& name : names) {
      std::optional<h5::Node> child;
      try {
        child = group.find(name);
      } catch (const Error& error) {
        if (group.path() == "/" && lost_entry.empty()) lost_entry = error.what();
      }
      if (child && !child->is_dataset()) look(*child, concat(path, '/', name), levels_below - 1);
    }
  }
};

struct Stacks {
  std::vector<std::string> of_images, single_images;
  Index links_left = 20'000;  // Groups may contain each other.

  void collect(const h5::Node& group, const std::string& path, int levels_below) {
    for (const std::string& name : group.children()) {
      if (--links_left < 0) return;
      const std::optional<h5::Node> child = group.try_find(name);
      if (!child) continue;
      if (!child->is_dataset()) {
        if (levels_below > 0) collect(*child, concat(path, '/', name), levels_below - 1);
      } else if (const Shape shape = shape_of(child->dimensions()); shape.columns > 1) {
        (child->dimensions().size() > 2 ? of_images : single_images).push_back(concat(path, '/', name));
      }
    }
  }
};

// NeXus chains `default` attributes down to a group with a `signal`.
std::optional<h5::Node> default_signal(const h5::Node& top) {
  std::optional<h5::Node> node = top;
  for (int level = 0; level < 4 && node && !node->is_dataset(); ++level) {
    const std::string signal = node->attribute("signal"), next = signal.empty() ? node->attribute("default") : signal;
    node = next.empty() ? std::nullopt : node->find(next);
  }
  return node && node->is_dataset() && node->dimensions().size() >= 2 ? node : std::nullopt;
}

// The scan whose frames these are. Its keys or its order of axes must not be lost by naming them.
std::optional<FoundScan> scan_around(const h5::Node& root, std::string path, const h5::Node& dataset) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos || path.substr(slash) != "/data") return std::nullopt;
  const std::vector<hsize_t> dimensions = dataset.dimensions();
  const Index size = dimensions.size() == 3 ? shape_of(dimensions).planes : 0;
  for (path.resize(slash); !path.empty(); path.resize(path.rfind('/') == std::string::npos ? 0 : path.rfind('/'))) {
    const h5::Node group = root.at(path);
    const Layout* const layout = layout_of(group);
    if (layout == nullptr || layout == &bliss_layout) continue;
    FoundScan scan = layout->read(group);
    const StackPtr& stack = scan.projections.value.stack;
    // Hard links give the same frames other names.
    if (stack && (stack->info().name == dataset.name() ||
                  (scan.keyed_frames > 0 && size > 0 && stack->info().shape == shape_of(dimensions) &&
                   dataset.path().ends_with("/data/data"))))
      return scan;
  }
  return std::nullopt;
}

}  // namespace

std::optional<FoundScan> find_described_scan(const h5::Node& group) {
  Search search;
  search.look(group, group.path() == "/" ? "" : group.path(), 2);
  if (search.entries.empty()) {
    // What is left may be only the flats.
    if (!search.lost_entry.empty())
      throw Error(search.lost_entry + ". Or name a dataset that is there, as FILE::/path");
    return std::nullopt;
  }
  const auto& [entry, layout] = search.entries.front();
  FoundScan scan = layout->read(entry);
  add_new(scan.files, entry.trail().files);
  if (search.entries.size() > 1)
    scan.warnings.push_back(concat(group.file(), " holds ", search.entries.size(), " scans (", list_text(search.paths),
                                   "); taking the first. ", group.file(), "::", search.paths[1], " picks another"));
  if (!search.lost_entry.empty())
    scan.warnings.push_back(concat("taking the scan ", search.paths[0], ", but ", search.lost_entry));
  return scan;
}

h5::Node find_obvious_stack(const h5::Node& group) {
  if (std::optional<h5::Node> signal = default_signal(group)) return *std::move(signal);
  Stacks stacks;
  const std::string top = group.path() == "/" ? "" : group.path();
  stacks.collect(group, top, 6);
  const std::vector<std::string>& paths = stacks.of_images.empty() ? stacks.single_images : stacks.of_images;
  if (paths.empty()) throw Error((top.empty() ? group.file() : group.name()) + " holds no images");
  if (paths.size() == 1) return group.at(paths[0]);
  throw Error(concat(group.file(), " has no layout that hst knows, and several datasets of images (", list_text(paths),
                     "); name one, as in ", group.file(), "::", paths[0]));
}

FoundScan read_named_dataset(const h5::Node& dataset) {
  FoundScan scan{.layout = "HDF5 dataset"};
  const StackPtr stack = open_dataset(dataset);
  const bool is_sinograms = stack->info().single_image || lower_case(dataset.attribute("axes")).starts_with("y:");
  scan.projections.value = Series::all_of(is_sinograms ? transposed(stack) : stack);
  const std::string folder = dataset.path().substr(0, dataset.path().rfind('/') + 1);
  scan.angles.attempt([&] {
    for (const char* name : {"theta", "rotation_angle", "angles"})
      if (const auto angles = dataset.find(folder + name); angles && scan.angles.value.values.empty())
        scan.angles.value = read_angles(*angles, scan);
  });
  return scan;
}

FoundScan find_scan(const InputName& input, const Settings& settings) {
  if (input.format != Format::hdf5) return read_image_scan(input, settings);
  const h5::Node root = h5::Node::open(input.file), node = root.at(input.path);
  std::optional<FoundScan> scan = node.is_dataset() ? scan_around(root, input.path, node) : find_described_scan(node);
  return scan ? *std::move(scan) : read_named_dataset(node.is_dataset() ? node : find_obvious_stack(node));
}

}  // namespace hst
