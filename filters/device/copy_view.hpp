// Copies between views that may have gaps.
#pragma once

#include <cstring>

#include "filters/device/backend.hpp"
#include "hst/any_view.hpp"

namespace hst {

inline AnyConstView read_only(const AnyView& view) {
  AnyConstView constant(view.data, view.type, view.shape);
  constant.plane_stride = view.plane_stride;
  constant.row_stride = view.row_stride;
  return constant;
}

template <class Void>
BasicAnyView<Void> rows_in(BasicAnyView<Void> view, Range rows) {
  using Byte = typename BasicAnyView<Void>::template Like<char>;
  view.data = static_cast<Byte*>(view.data) + rows.begin * view.row_stride * sample_bytes(view.type);
  view.shape.rows = rows.size();
  return view;
}

// Calls `copy` with as few Copy as the gaps allow. The views have one shape and type.
template <class Copier>
void for_each_copy(const AnyView& to, const AnyConstView& from, const Copier& copy) {
  const auto [planes, rows, columns] = from.shape;
  const Index bytes = sample_bytes(from.type);
  if (rows == 1 || (to.row_stride == columns && from.row_stride == columns))
    return copy(
        Copy{to.data, from.data, rows * columns * bytes, planes, to.plane_stride * bytes, from.plane_stride * bytes});
  for (Index plane = 0; plane < planes; ++plane)
    copy(Copy{to.planes({plane, plane + 1}).data, from.planes({plane, plane + 1}).data, columns * bytes, rows,
              to.row_stride * bytes, from.row_stride * bytes});
}

inline void copy_on_host(const AnyView& to, const AnyConstView& from) {
  for_each_copy(to, from, [](const Copy& copy) {
    for (Index row = 0; row < copy.rows; ++row)
      std::memcpy(static_cast<std::byte*>(copy.to) + row * copy.to_pitch,
                  static_cast<const std::byte*>(copy.from) + row * copy.from_pitch, copy.row_bytes);
  });
}

// It only joins the queue.
inline void copy_view(Backend& queue, const AnyView& to, const AnyConstView& from) {
  for_each_copy(to, from, [&](const Copy& copy) { queue.copy(copy); });
}

}  // namespace hst
