#include "io/read/layouts/pixel_mask.hpp"

#include <algorithm>

#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

// The upper bits only describe a pixel, such as one that was interpolated.
constexpr std::uint64_t bad_pixel_bits = 0xffff;

void add_masked(const Stack& mask, Index rows, Index columns, std::vector<Index>& pixels) {
  const StackInfo& info = mask.info();
  const Shape& shape = info.shape;
  const bool is_line = rows == 1 && shape == Shape{columns, 1, 1};
  if (!is_line && shape != Shape{1, rows, columns})
    throw Error(concat(info.name, " has the shape ", shape_text(shape), ", but the frames have ", rows, " x ", columns,
                       " pixels"));
  if (!info.missing_planes.empty()) throw Error(concat(info.name, " lacks values: ", info.missing_because));
  const std::size_t before = pixels.size();
  visit_type(info.type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(shape.size());
    const Index row_bytes = shape.columns * bytes_of<Sample>;
    Scratch scratch;
    mask.read({{{0, shape.planes, 0}}, {{0, shape.rows, 0}}, {0, shape.columns}},
              {reinterpret_cast<std::byte*>(samples.data()), shape.rows * row_bytes, row_bytes}, scratch);
    for (Index i = 0; i < shape.size(); ++i) {
      if constexpr (std::is_integral_v<Sample>) {
        if ((static_cast<std::make_unsigned_t<Sample>>(samples[i]) & bad_pixel_bits) != 0) pixels.push_back(i);
      } else if (static_cast<float>(samples[i]) != 0) {
        pixels.push_back(i);
      }
    }
  });
  if (static_cast<Index>(pixels.size() - before) < shape.size()) return;
  pixels.resize(before);
  throw Error(info.name + " marks every pixel as bad");
}

}  // namespace

bool add_pixel_masks(const h5::Node& detector, FoundScan& scan) {
  bool has_any = false;
  // Eiger's masters keep theirs a level down.
  for (const std::optional<h5::Node>& group : {std::optional(detector), detector.try_find("detectorSpecific")}) {
    if (!group || has_any) break;
    for (const std::string& name : group->children()) {
      const bool is_numbered = name.starts_with("pixel_mask_") && is_digit(name.back());
      if (name != "pixel_mask" && !is_numbered) continue;
      has_any = true;
      try {
        const StackPtr mask = open_dataset(group->at(name));
        if (mask->info().shape.size() > 0) scan.masks.push_back(mask);
        add_new(scan.files, mask->info().files);
      } catch (const Error& error) {
        scan.warnings.push_back(concat("the ", name, " is not used: ", error.what()));
      }
    }
  }
  return has_any;
}

void find_pixel_masks(const h5::Node& root, std::string path, FoundScan& scan) {
  if (add_pixel_masks(root.at(path), scan)) return;
  while (!root.has(path + "/instrument")) {
    if (path.empty()) return;
    path.resize(path.rfind('/') == std::string::npos ? 0 : path.rfind('/'));
  }
  const std::optional<h5::Node> instrument = root.try_find(path + "/instrument");
  if (!instrument) return;
  const StackInfo& frames = scan.projections.value.stack->info();
  for (const std::string& name : instrument->children()) {
    const std::optional<h5::Node> detector = instrument->try_find(name), data = instrument->try_find(name + "/data");
    const bool has_others =
        data && data->is_dataset() && data->name() != frames.name && shape_of(data->dimensions()) != frames.shape;
    if (detector && !has_others && add_pixel_masks(*detector, scan)) return;
  }
}

std::vector<Index> masked_pixels(const std::vector<StackPtr>& masks, Index rows, Index columns,
                                 std::vector<std::string>& warnings) {
  std::vector<Index> pixels;
  for (const StackPtr& mask : masks) {
    try {
      add_masked(*mask, rows, columns, pixels);
    } catch (const Error& error) {
      warnings.push_back(concat("a mask is not used: ", error.what()));
    }
  }
  std::ranges::sort(pixels);
  pixels.erase(std::unique(pixels.begin(), pixels.end()), pixels.end());
  return pixels;
}

}  // namespace hst
