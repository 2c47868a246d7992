#include "io/read/scan/frames.hpp"

#include <algorithm>

#include "hst/source.hpp"
#include "io/read/layouts/image_scan.hpp"
#include "io/read/scan/file_scan.hpp"
#include "io/read/storage/open_dataset.hpp"
#include "io/read/storage/pool.hpp"

namespace hst {
namespace {

class SeriesFrames : public Frames {
 public:
  explicit SeriesFrames(Series series) : series_(std::move(series)) {
    const StackInfo& stack = series_.stack->info();
    info_ = {.name = stack.name,
             .shape = {std::ssize(series_.frames), stack.shape.rows, stack.shape.columns},
             .single_image = stack.single_image,
             .type = stack.type,
             .block_frames = stack.block_planes,
             .block_rows = stack.block_rows,
             .bytes_per_reader = stack.bytes_per_reader,
             .files = stack.files};
  }

  const FramesInfo& info() const override { return info_; }

  void read(std::span<const Index> frames, Range rows, Bytes out) const override {
    scratches_.lend([&](Scratch& scratch) { read_series(series_, frames, rows, out, scratch); });
  }

 private:
  Series series_;
  FramesInfo info_;
  mutable Pool<Scratch> scratches_;
};

Series find_frames(const InputName& input, const Observer& observer) {
  if (input.format != Format::hdf5) return read_image_frames(input, observer);
  const h5::Node node = h5::Node::open(input.file).at(input.path);
  if (node.is_dataset()) return Series::all_of(open_dataset(node));
  std::optional<FoundScan> scan = find_described_scan(node);
  if (!scan) return Series::all_of(open_dataset(find_obvious_stack(node)));
  if (!scan->projections.problem.empty()) throw Error(scan->projections.problem);
  for (const std::string& warning : scan->warnings) observer.warn(warning);
  return std::move(scan->projections.value);
}

}  // namespace

std::unique_ptr<Frames> open_frames(const std::string& name, const Observer& observer) {
  Series series = find_frames(examine_frames_input(name), observer);
  const StackInfo& stack = series.stack->info();
  if (series.frames.empty() || stack.shape.size() == 0) throw Error(stack.name + " holds no frames");
  if (stack.shape.rows > max_detector_side)
    throw Error(concat(stack.name, " has ", stack.shape.rows, " rows, beyond the limit of ", max_detector_side));
  const Index missing = std::ranges::count_if(series.frames, [&](Index frame) { return stack.lacks_plane(frame); });
  if (missing > 0)
    throw Error(concat(stack.name, " lacks ", missing, " of its ", count_text(std::ssize(series.frames), "frame"), ": ",
                       stack.missing_because));
  for (const std::string& warning : stack.warnings) observer.warn(warning);
  return std::make_unique<SeriesFrames>(std::move(series));
}

}  // namespace hst
