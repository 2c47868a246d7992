// Finds out which layout a file has.
#include <algorithm>

#include "engine/settings/parse.hpp"
#include "io/read/layouts/find_scanner.hpp"
#include "io/read/layouts/frame_times.hpp"
#include "io/read/layouts/named_frames.hpp"
#include "io/read/layouts/pixel_mask.hpp"
#include "io/read/layouts/processed_scan.hpp"
#include "io/read/layouts/tracks.hpp"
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

// The scan that lies in or below `group` in a known layout.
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

FoundScan scan_of_frames(const h5::Node& root, const NamedFrames& frames) {
  FoundScan scan{.layout = "HDF5 dataset", .files = root.trail().files, .warnings = frames.warnings};
  scan.projections.value = Series::all_of(frames.stack);
  find_pixel_masks(root, frames.folder, scan);
  return scan;
}

FoundScan read_named_dataset(const h5::Node& root, const std::string& path) {
  const NamedFrames frames = find_named_frames(root, path);
  const h5::Node& dataset = frames.dataset;
  FoundScan scan = scan_of_frames(root, frames);
  if (frames.stack->info().single_image || lower_case(dataset.attribute("axes")).starts_with("y:"))
    scan.projections.value = Series::all_of(transposed(frames.stack));
  else if (dataset.is_dataset())
    scan.exposures = exposures_in(dataset);
  // Beside the dataset itself, or beside the link to it.
  const std::string folder = dataset.path().substr(0, dataset.path().rfind('/') + 1);
  scan.angles.attempt([&] {
    for (const h5::Node& group : {dataset.at(folder), root.at(frames.folder)})
      for (const char* name : {"theta", "rotation_angle", "angles"})
        if (scan.angles.value.values.empty() && group.has(name)) scan.angles.value = read_angles(group.at(name), scan);
  });
  if (dataset.is_dataset()) read_processed_hdf5(dataset, scan);
  find_frame_times(root, {frames.folder + '/'}, scan);
  find_tracks(root, {frames.folder}, 0, scan);
  return scan;
}

}  // namespace

FoundScan find_scan(const InputName& input, const Settings& settings) {
  if (input.format != Format::hdf5) return read_image_scan(input, settings);
  const h5::Node root = h5::Node::open(input.file), node = root.at(input.path);
  std::optional<FoundScan> scan = node.is_dataset() ? scan_around(root, input.path, node) : find_described_scan(node);
  return scan ? *std::move(scan) : read_named_dataset(root, input.path);
}

FoundScan find_named_scan(const std::string& name, const Settings& settings) {
  if (std::optional<FoundScan> scan = find_scanner_scan(name, settings)) return *std::move(scan);
  FoundScan scan = find_scan(examine_frames_input(name), settings);
  if (scan.projection_files && !settings.source_distance_m) warn_of_scanner_file(scan);
  return scan;
}

FoundScan find_hdf5_frames(const InputName& input) {
  const h5::Node root = h5::Node::open(input.file), node = root.at(input.path);
  std::optional<FoundScan> scan = node.is_dataset() ? std::nullopt : find_described_scan(node);
  if (scan && !scan->projections.problem.empty()) throw Error(scan->projections.problem);
  return scan ? *std::move(scan) : scan_of_frames(root, find_named_frames(root, input.path));
}

}  // namespace hst
