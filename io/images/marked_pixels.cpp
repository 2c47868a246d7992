#include "io/images/marked_pixels.hpp"

#include <cmath>
#include <set>

namespace hst {
namespace {

// Calls `visitor(pixel, value)` for each pixel.
template <class Visitor>
void visit_frame(const Frames& frames, Index frame, const Visitor& visitor) {
  const Shape& shape = frames.info().shape;
  visit_type(frames.info().type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(shape.rows * shape.columns);
    frames.read({&frame, 1}, {0, shape.rows}, std::as_writable_bytes(std::span(samples)));
    for (Index pixel = 0; pixel < std::ssize(samples); ++pixel) visitor(pixel, static_cast<float>(samples[pixel]));
  });
}

}  // namespace

bool marks_by_negative_values(const Frames& frames) {
  const FramesInfo& info = frames.info();
  if (integration::CountRange::of(info.type, true).lowest < 0) return false;
  constexpr std::size_t most_kinds_of_mark = 3;
  std::set<float> kinds;
  Index negative = 0;
  visit_frame(frames, 0, [&](Index, float value) {
    negative += value < 0 ? 1 : 0;
    if (value < 0 && kinds.size() <= most_kinds_of_mark) kinds.insert(value);
  });
  return kinds.size() <= most_kinds_of_mark && 2 * negative < info.shape.rows * info.shape.columns;
}

Index count_marked_pixels(const Frames& frames, Index frame, const Corrections& corrections) {
  const auto counts = integration::CountRange::of(frames.info().type, corrections.negative_is_marked);
  if (counts.contains(-FLT_MAX) && counts.contains(FLT_MAX)) return 0;
  const auto dummy = static_cast<float>(corrections.dummy.value_or(NAN));
  Index marked = 0;
  visit_frame(frames, frame, [&](Index pixel, float value) {
    const bool is_known = std::abs(value - dummy) <= corrections.delta_dummy ||
                          (!corrections.mask.empty() && corrections.mask[pixel] != 0);
    marked += !counts.contains(value) && !is_known ? 1 : 0;
  });
  return marked;
}

}  // namespace hst
