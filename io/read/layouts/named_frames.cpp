#include "io/read/layouts/named_frames.hpp"

#include <algorithm>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/mosaic.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

std::string numbered_data_name(Index number) { return "data_" + to_text(1'000'000 + number).substr(1); }

std::optional<Index> data_number(const std::string& name) {
  const bool is_numbered = name.size() == 11 && name.starts_with("data_") && std::all_of(&name[5], &name[11], is_digit);
  return is_numbered ? std::optional(parse_integer(name.substr(5), 0)) : std::nullopt;
}

// Empty unless they count from 0 or 1, and are not dates, say.
Range data_numbers(const h5::Node& group) {
  std::vector<Index> numbers;
  for (const std::string& name : group.children())
    if (const std::optional<Index> number = data_number(name)) numbers.push_back(*number);
  const bool counts = !numbers.empty() && numbers[0] <= 1 && numbers.back() < 2 * std::ssize(numbers) + 100;
  return counts ? Range{numbers[0], numbers.back() + 1} : Range{};
}

// 0 if the master does not say.
Index planned_frames(const h5::Node& group) {
  FoundScan unused;
  const Metadata metadata(group, unused);
  const std::string entry = group.path().substr(0, group.path().rfind('/'));
  const std::string specific = entry + "/instrument/detector/detectorSpecific/";
  const double frames =
      metadata.number(specific + "nimages").value_or(0) * metadata.number(specific + "ntrigger").value_or(1);
  return frames > 0 && frames <= max_projections ? static_cast<Index>(frames) : 0;
}

struct StackSearch {
  std::vector<std::string> of_images, single_images, lost;
  Index links_left = 20'000;  // Groups may contain each other.

  void collect(const h5::Node& group, const std::string& path, int levels_below) {
    const Range numbers = data_numbers(group);
    // A dataset called data beside a numbered series maps that series.
    if (!numbers.empty() && !group.has("data"))
      of_images.push_back(concat(path, '/', numbered_data_name(numbers.begin)));
    for (const std::string& name : group.children()) {
      if (--links_left < 0) return;
      if (!numbers.empty() && data_number(name)) continue;
      std::optional<h5::Node> child;
      try {
        child = group.find(name);
      } catch (const Error& error) {
        lost.push_back(concat("the link ", path, '/', name, " leads nowhere: ", error.what()));
      }
      if (!child) continue;
      if (!child->is_dataset()) {
        if (levels_below > 0) collect(*child, concat(path, '/', name), levels_below - 1);
      } else if (!name.starts_with("pixel_mask") && name != "flatfield") {
        add_dataset(*child, concat(path, '/', name));
      }
    }
  }

  void add_dataset(const h5::Node& dataset, const std::string& path) {
    const std::vector<hsize_t> dimensions = dataset.dimensions();
    if (shape_of(dimensions).columns > 1) (dimensions.size() > 2 ? of_images : single_images).push_back(path);
  }
};

// NeXus chains `default` attributes down to a group with a `signal`.
std::optional<std::string> default_signal(const h5::Node& top, std::string path) {
  std::optional<h5::Node> node = top;
  for (int level = 0; level < 4 && node && !node->is_dataset(); ++level) {
    const std::string signal = node->attribute("signal"), next = signal.empty() ? node->attribute("default") : signal;
    path = next.starts_with('/') ? next : concat(path, '/', next);
    if (data_number(next) && node->has(next)) return path;
    node = next.empty() ? std::nullopt : node->find(next);
  }
  return node && node->is_dataset() && node->dimensions().size() >= 2 ? std::optional(path) : std::nullopt;
}

std::string obvious_stack(const h5::Node& group, const std::string& path, std::vector<std::string>& warnings) {
  if (std::optional<std::string> signal = default_signal(group, path)) return *std::move(signal);
  StackSearch search;
  search.collect(group, path, 6);
  const std::vector<std::string>& paths = search.of_images.empty() ? search.single_images : search.of_images;
  const Index others = std::ssize(search.lost) - 1;
  const std::string lost =
      others < 0 ? ""
                 : concat(search.lost[0], others > 0 ? concat(" (", count_text(others, "other link"), " too)") : "");
  if (paths.empty() && !lost.empty()) throw Error(concat("cannot find the frames of ", group.file(), ", as ", lost));
  if (paths.empty()) throw Error((path.empty() ? group.file() : group.name()) + " holds no images");
  if (paths.size() > 1)
    throw Error(concat(group.file(), " has no layout that hst knows, and several datasets of images (",
                       list_text(paths), "); name one, as in ", group.file(), "::", paths[0],
                       lost.empty() ? "" : ". Also, ", lost));
  if (!lost.empty()) warnings.push_back(concat("taking the frames in ", paths[0], ", but ", lost));
  return paths[0];
}

}  // namespace

StackPtr open_numbered_data(const h5::Node& group) {
  const Range numbers = data_numbers(group);
  if (numbers.empty()) return nullptr;
  std::vector<MosaicSource> sources;
  std::vector<Index> sizes;  // -1 for one that is lost.
  std::optional<StackInfo> first;
  std::string lost;
  for (Index number = numbers.begin; number < numbers.end; ++number) {
    sources.emplace_back([group, number] { return open_dataset(group.at(numbered_data_name(number))); });
    StackPtr stack;
    try {
      stack = sources.back()();
    } catch (const Error& error) {
      if (lost.empty()) lost = error.what();
    }
    sizes.push_back(stack ? stack->info().shape.planes : -1);
    if (!stack) continue;
    const StackInfo& part = stack->info();
    if (!first) first = part;
    if (part.shape.rows != first->shape.rows || part.shape.columns != first->shape.columns)
      throw Error(concat(part.name, " is ", shape_text(part.shape), ", but ", first->name, " of the same series is ",
                         shape_text(first->shape)));
  }
  // All but the last are equally long. Where that does not tell what a lost one held, the count of frames is unknown.
  const Index full = sizes.size() > 1 ? *std::max_element(sizes.begin(), sizes.end() - 1) : sizes[0];
  const Index planned = planned_frames(group);
  if (!first || full < 0) throw Error(lost);
  StackInfo info{.name = concat(group.name(), '/', numbered_data_name(numbers.begin),
                                sizes.size() > 1 ? concat(" to ", numbered_data_name(numbers.end - 1)) : ""),
                 .storage = concat("a series of ", count_text(std::ssize(sizes), "dataset"), "; ", first->storage),
                 .shape = {0, first->shape.rows, first->shape.columns},
                 .type = first->type,
                 .fill = first->fill};
  std::vector<Tile> tiles;
  for (Index size : sizes) {
    if (size < 0) size = tiles.size() + 1 < sizes.size() ? full : std::min(planned - info.shape.planes, full);
    if (size <= 0 && sizes[tiles.size()] < 0) throw Error(lost);
    tiles.push_back(whole_planes(std::ssize(tiles), info.shape.planes, {size, info.shape.rows, info.shape.columns}));
    info.shape.planes += size;
    check_limits(info.shape, info.name);
  }
  if (planned > info.shape.planes)
    info.warnings.push_back(concat(info.name, " has ", count_text(info.shape.planes, "frame"),
                                   ", but nimages and ntrigger plan ", planned));
  return open_mosaic(std::move(info), std::move(sources), std::move(tiles));
}

NamedFrames find_named_frames(const h5::Node& root, const std::string& path) {
  const h5::Node node = root.at(path);
  std::vector<std::string> warnings;
  std::string found = path.starts_with('/') ? path : '/' + path;
  while (found.ends_with('/')) found.pop_back();
  if (!node.is_dataset()) found = obvious_stack(node, found, warnings);
  const std::string folder = found.substr(0, found.rfind('/'));
  const bool is_series = !node.is_dataset() && data_number(found.substr(folder.size() + 1));
  const h5::Node group = root.at(folder);
  if (StackPtr series = is_series ? open_numbered_data(group) : nullptr)
    return {std::move(series), group, folder, warnings};
  const h5::Node dataset = root.at(found);
  return {open_dataset(dataset), dataset, folder, warnings};
}

}  // namespace hst
