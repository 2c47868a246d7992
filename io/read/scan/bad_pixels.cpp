#include "io/read/scan/bad_pixels.hpp"

#include <algorithm>

#include "io/read/input/pixel_list.hpp"
#include "io/read/layouts/pixel_mask.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {
namespace {

std::vector<Index> pixels_set_in(const std::string& name, const Shape& frame, FoundScan& scan) {
  const std::unique_ptr<Frames> image = open_frames(name);
  const FramesInfo& info = image->info();
  if (info.shape != frame)
    throw Error(concat(info.name, " has ", count_text(info.shape.planes, "image"), " of ", info.shape.rows, " x ",
                       info.shape.columns, " pixels; give one of ", frame.rows, " x ", frame.columns,
                       ", as the frames are"));
  add_new(scan.files, info.files);
  std::vector<Index> pixels;
  visit_type(info.type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(frame.size());
    const Index first = 0;
    image->read({&first, 1}, {0, frame.rows}, std::as_writable_bytes(std::span(samples)));
    for (Index i = 0; i < frame.size(); ++i)
      if (static_cast<float>(samples[i]) != 0) pixels.push_back(i);
  });
  if (std::ssize(pixels) == frame.size())
    throw Error(info.name + " marks every pixel as bad; the good ones must be 0 in it");
  return pixels;
}

std::vector<Index> given_pixels(const std::string& name, const Shape& frame, FoundScan& scan) {
  const InputName input = examine_input(name);
  if (input.format != Format::other && input.format != Format::stream) return pixels_set_in(name, frame, scan);
  if (input.format == Format::other) scan.files.push_back(input.file);
  std::vector<Index> pixels = read_pixel_list(input.file, frame.rows, frame.columns);
  if (pixels.empty()) scan.warnings.push_back(concat("--bad-pixels: ", name, " lists no pixel"));
  return pixels;
}

}  // namespace

std::vector<Index> find_bad_pixels(const std::string& given, FoundScan& scan) {
  const Shape& stored = scan.projections.value.stack->info().shape;
  const Index rows = stored.rows, columns = stored.columns;
  std::vector<Index> pixels = masked_pixels(scan.masks, rows, columns, scan.warnings);
  if (!given.empty())
    for (const Index pixel : given_pixels(given, {1, rows, columns}, scan)) pixels.push_back(pixel);
  for (Index& pixel : pixels) {
    const Index row = pixel / columns, column = pixel % columns;
    pixel = (scan.flip_rows ? rows - 1 - row : row) * columns + (scan.flip_columns ? columns - 1 - column : column);
  }
  std::ranges::sort(pixels);
  pixels.erase(std::unique(pixels.begin(), pixels.end()), pixels.end());
  return pixels;
}

}  // namespace hst
