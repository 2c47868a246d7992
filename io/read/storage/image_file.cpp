#include "io/read/storage/image_file.hpp"

#include <algorithm>

#include "io/base/paths.hpp"
#include "io/read/storage/image_formats.hpp"
#include "io/read/storage/mosaic.hpp"

namespace hst {
namespace {

struct ImageFormat {
  std::string_view name;
  bool (*matches)(std::string_view start);
  OpenedImage (*open)(File file);
};
constexpr ImageFormat image_formats[] = {
    {"TIFF", starts_like_tiff, open_tiff}, {"EDF", starts_like_edf, open_edf}, {"FITS", starts_like_fits, open_fits}};

const ImageFormat* find_image_format(const File& file) {
  const std::string start = text_at(file, 0, kib);
  for (const ImageFormat& format : image_formats)
    if (format.matches(start)) return &format;
  return nullptr;
}

OpenedImage open_by_content(const std::string& name) {
  // Opening a pipe would wait for its writer.
  if (const auto status = paths::status_of(name); status && status->kind != paths::Status::Kind::file)
    throw Error(name + " is a folder, a pipe or a device, not a file of images");
  File file(name, File::Mode::read);
  if (const ImageFormat* const format = find_image_format(file)) return format->open(std::move(file));
  if (file.size() == 0) throw Error(name + " is empty. Copy it again, or wait for its writer");
  throw Error(name + " is damaged, or is no TIFF, EDF or FITS file. Copy it again from its source");
}

// It differs from the stack within only by a warning.
class PartOfSet : public Stack {
 public:
  PartOfSet(StackInfo info, StackPtr part) : Stack(std::move(info)), part_(std::move(part)) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    part_->read(selection, target, scratch);
  }

 private:
  StackPtr part_;
};

void warn_of_larger_set(StackInfo& info, Index planes_in_set) {
  if (planes_in_set > info.shape.planes)
    info.warnings.push_back(concat(info.name, " has ", info.shape.planes, " of the ", planes_in_set,
                                   " images that its description spreads over several files; a folder or a pattern "
                                   "with all of those files gives the rest"));
}

}  // namespace

std::string text_at(const File& file, Index offset, Index size) {
  std::string text(std::clamp<Index>(file.size() - offset, 0, size), '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::optional<std::string_view> image_format_of(const File& file) {
  const ImageFormat* const format = find_image_format(file);
  return format != nullptr ? std::optional(format->name) : std::nullopt;
}

StackPtr open_image(const std::string& file) {
  OpenedImage image = open_by_content(file);
  if (image.planes_in_set == 0) return image.stack;
  StackInfo info = image.stack->info();
  warn_of_larger_set(info, image.planes_in_set);
  return std::make_shared<PartOfSet>(std::move(info), std::move(image.stack));
}

JoinedImages open_images(const std::string& name, const std::vector<ImageInSeries>& files) {
  StackInfo info{.name = name};
  JoinedImages joined;
  std::vector<MosaicSource> sources;
  std::vector<Tile> tiles;
  Index planes_in_set = 0;
  bool has_stacks = false;
  for (const ImageInSeries& one : files) {
    const OpenedImage image = open_by_content(one.file);
    const StackInfo& part = image.stack->info();
    if (sources.empty()) {
      info.shape = {0, part.shape.rows, part.shape.columns};
      info.type = part.type;
      info.storage = count_text(std::ssize(files), part.storage + " file");
    }
    if (part.shape.rows != info.shape.rows || part.shape.columns != info.shape.columns || part.type != info.type)
      throw Error(concat(one.file, " is ", frame_text(part.shape.rows, part.shape.columns, part.type), ", but ",
                         files[0].file, " is ", frame_text(info.shape.rows, info.shape.columns, info.type),
                         "; move what is no frame out of the folder"));
    const Index first = info.shape.planes + one.missing_before;
    info.shape.planes = first + part.shape.planes;
    check_limits(info.shape, name);
    joined.planes.push_back({first, info.shape.planes});
    tiles.push_back(whole_planes(std::ssize(sources), first, part.shape));
    sources.emplace_back([file = one.file] { return open_by_content(file).stack; });
    planes_in_set = std::max(planes_in_set, image.planes_in_set);
    has_stacks = has_stacks || !part.single_image;
  }
  const auto gap = std::ranges::find_if(files, [](const ImageInSeries& one) { return one.missing_before > 0; });
  if (gap != files.end()) {
    const std::string place = "before " + paths::name_of(gap->file);
    if (has_stacks)
      throw Error(concat(name, " lacks a file: the numbers of its stacks have a gap ", place, ". Put that file back"));
    info.missing_because = "the numbers of the files have gaps, the first " + place;
  }
  warn_of_larger_set(info, planes_in_set);
  joined.stack = open_mosaic(std::move(info), std::move(sources), std::move(tiles));
  return joined;
}

std::string frame_text(Index rows, Index columns, SampleType type) {
  return concat(rows, " x ", columns, " ", name_of(type));
}

}  // namespace hst
