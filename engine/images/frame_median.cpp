#include "engine/images/frame_median.hpp"

namespace hst {

FrameMedian::FrameMedian(Backend& backend, const MedianFilter& filter)
    : backend_(backend), filter_(filter), in_(backend), out_(backend) {
  validate(filter);
}

void FrameMedian::apply(const AnyConstView& in, const AnyView& out, Memory memory) {
  const MedianJob whole{in, out, filter_};
  if (!ScratchBuffer::is_needed(backend_, memory)) return backend_.median(whole);
  validate(whole);
  for (Range rest{0, in.shape.size() > 0 ? in.shape.planes : 0}; !rest.empty();) {
    const Range planes = rest.piece(0, ScratchBuffer::frames_at_once(in));
    const AnyConstView frames = in_.upload(in.planes(planes));
    backend_.median({frames, out_.room_for(frames.type, frames.shape), filter_});
    out_.download(out.planes(planes));
    rest.begin = planes.end;
  }
  backend_.wait();
}

}  // namespace hst
