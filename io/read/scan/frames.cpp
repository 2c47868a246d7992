#include "io/read/scan/frames.hpp"

#include <algorithm>

#include "hst/source.hpp"
#include "io/read/layouts/find_scanner.hpp"
#include "io/read/layouts/image_scan.hpp"
#include "io/read/layouts/pixel_mask.hpp"
#include "io/read/scan/file_scan.hpp"
#include "io/read/storage/pool.hpp"

namespace hst {
namespace {

class SeriesFrames : public Frames {
 public:
  SeriesFrames(Series series, std::vector<StackPtr> masks) : series_(std::move(series)), masks_(std::move(masks)) {
    const StackInfo& stack = series_.stack->info();
    info_ = {.name = stack.name,
             .shape = {std::ssize(series_.frames), stack.shape.rows, stack.shape.columns},
             .single_image = stack.single_image,
             .type = stack.type,
             .block_frames = stack.block_planes,
             .block_rows = stack.block_rows,
             .bytes_per_reader = stack.bytes_per_reader,
             .files = stack.files};
    for (const StackPtr& mask : masks_) add_new(info_.files, mask->info().files);
  }

  const FramesInfo& info() const override { return info_; }

  void read(std::span<const Index> frames, Range rows, Bytes out) const override {
    scratches_.lend([&](Scratch& scratch) { read_series(series_, frames, rows, out, scratch); });
  }

  std::vector<Index> masked_pixels(const Observer& observer) const override {
    std::vector<std::string> warnings;
    std::vector<Index> pixels = hst::masked_pixels(masks_, info_.shape.rows, info_.shape.columns, warnings);
    for (const std::string& warning : warnings) observer.warn(warning);
    return pixels;
  }

 private:
  Series series_;
  std::vector<StackPtr> masks_;
  FramesInfo info_;
  mutable Pool<Scratch> scratches_;
};

Series find_frames(const std::string& name, const Observer& observer, std::vector<StackPtr>& masks) {
  if (is_scanner_file(name)) {
    Part<Series> projections = find_named_scan(name, {}).projections;
    if (!projections.problem.empty()) throw Error(projections.problem);
    return std::move(projections.value);
  }
  const InputName input = examine_frames_input(name);
  if (input.format != Format::hdf5) return read_image_frames(input, observer);
  FoundScan scan = find_hdf5_frames(input);
  for (const std::string& warning : scan.warnings) observer.warn(warning);
  masks = std::move(scan.masks);
  return std::move(scan.projections.value);
}

}  // namespace

std::unique_ptr<Frames> open_frames(const std::string& name, const Observer& observer) {
  std::vector<StackPtr> masks;
  Series series = find_frames(name, observer, masks);
  const StackInfo& stack = series.stack->info();
  if (series.frames.empty() || stack.shape.size() == 0) throw Error(stack.name + " holds no frames");
  if (stack.shape.rows > max_detector_side)
    throw Error(concat(stack.name, " has ", stack.shape.rows, " rows, beyond the limit of ", max_detector_side));
  const Index missing = std::ranges::count_if(series.frames, [&](Index frame) { return stack.lacks_plane(frame); });
  if (missing > 0)
    throw Error(concat(stack.name, " lacks ", missing, " of its ", count_text(std::ssize(series.frames), "frame"), ": ",
                       stack.missing_because));
  for (const std::string& warning : stack.warnings) observer.warn(warning);
  return std::make_unique<SeriesFrames>(std::move(series), std::move(masks));
}

}  // namespace hst
