#include "engine/images/relay.hpp"

#include <algorithm>

namespace hst {
namespace {

void copy_frames(Backend& backend, const AnyView& to, const AnyConstView& from) {
  const auto [planes, rows, columns] = from.shape;
  const Index bytes = sample_bytes(from.type);
  const bool evenly_spaced = to.plane_stride == rows * to.row_stride && from.plane_stride == rows * from.row_stride;
  const Index planes_a_copy = evenly_spaced ? planes : 1;
  for (Index plane = 0; plane < planes; plane += planes_a_copy) {
    const AnyView target = to.planes({plane, planes});
    const AnyConstView source = from.planes({plane, planes});
    if (std::min(to.row_stride, from.row_stride) >= columns) {
      backend.copy({target.data, source.data, columns * bytes, planes_a_copy * rows, to.row_stride * bytes,
                    from.row_stride * bytes});
      continue;
    }
    // One copy cannot run backwards, as a flipped view does.
    for (Index row = 0; row < planes_a_copy * rows; ++row)
      backend.copy({static_cast<char*>(target.data) + row * to.row_stride * bytes,
                    static_cast<const char*>(source.data) + row * from.row_stride * bytes, columns * bytes});
  }
}

}  // namespace

Index Relay::frames_at_once(const AnyConstView& frames) {
  const Index frame_bytes = frames.shape.rows * frames.shape.columns * sample_bytes(frames.type);
  return std::max<Index>(64 * mib / std::max<Index>(frame_bytes, 1), 1);
}

AnyView Relay::room_for(SampleType type, const Shape& shape) {
  if (const Index bytes = shape.size() * sample_bytes(type); buffer_.bytes() < bytes) {
    buffer_ = {};
    buffer_ = backend_.allocate(bytes);
  }
  return {buffer_.as<void>(), type, shape};
}

AnyConstView Relay::upload(const AnyConstView& frames) {
  const AnyView room = room_for(frames.type, frames.shape);
  copy_frames(backend_, room, frames);
  return {room.data, room.type, room.shape};
}

void Relay::download(const AnyView& frames) {
  copy_frames(backend_, frames, {buffer_.as<void>(), frames.type, frames.shape});
}

}  // namespace hst
