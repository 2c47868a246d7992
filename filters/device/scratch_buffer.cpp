#include "filters/device/scratch_buffer.hpp"

#include <algorithm>

#include "filters/device/copy_view.hpp"

namespace hst {

Index ScratchBuffer::frames_at_once(const AnyConstView& frames) {
  const Index frame_bytes = frames.shape.rows * frames.shape.columns * sample_bytes(frames.type);
  return std::max<Index>(64 * mib / std::max<Index>(frame_bytes, 1), 1);
}

AnyView ScratchBuffer::room_for(SampleType type, const Shape& shape) {
  if (const Index bytes = shape.size() * sample_bytes(type); buffer_.bytes() < bytes) {
    buffer_ = {};
    buffer_ = backend_.allocate(bytes);
  }
  return {buffer_.as<void>(), type, shape};
}

AnyConstView ScratchBuffer::upload(const AnyConstView& frames) {
  const AnyView room = room_for(frames.type, frames.shape);
  copy_view(backend_, room, frames);
  return read_only(room);
}

void ScratchBuffer::download(const AnyView& frames) {
  copy_view(backend_, frames, {buffer_.as<void>(), frames.type, frames.shape});
}

}  // namespace hst
