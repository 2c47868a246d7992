// Views whose sample type is known only at run time.
#pragma once

#include "hst/sample_type.hpp"
#include "hst/view.hpp"

namespace hst {

template <class T>
constexpr SampleType type_of() {
  auto type = SampleType::uint8;
  while (!visit_type(type, [](auto sample) { return std::is_same_v<decltype(sample), std::remove_const_t<T>>; }))
    type = static_cast<SampleType>(static_cast<int>(type) + 1);
  return type;
}

// Like View, which converts to it. `Void` is void or const void; strides count samples.
template <class Void>
struct BasicAnyView {
  template <class T>
  using Like = std::conditional_t<std::is_const_v<Void>, const T, T>;

  Void* data = nullptr;
  SampleType type = SampleType::float32;
  Shape shape;
  Index plane_stride = 0, row_stride = 0;

  BasicAnyView() = default;
  // Without gaps.
  BasicAnyView(Void* samples, SampleType sample_type, const Shape& extents)
      : data(samples),
        type(sample_type),
        shape(extents),
        plane_stride(shape.rows * shape.columns),
        row_stride(shape.columns) {}
  template <class T>
  BasicAnyView(const View<T>& view)
      : data(view.data), shape(view.shape), plane_stride(view.plane_stride), row_stride(view.row_stride) {
    constexpr SampleType known = type_of<T>();
    type = known;
  }

  template <class T>
  HST_HD View<Like<T>> as() const {
    return {static_cast<Like<T>*>(data), shape, plane_stride, row_stride};
  }
  BasicAnyView planes(Range range) const {
    BasicAnyView part = *this;
    part.data = static_cast<Like<char>*>(data) + range.begin * plane_stride * sample_bytes(type);
    part.shape.planes = range.size();
    return part;
  }
};

using AnyView = BasicAnyView<void>;
using AnyConstView = BasicAnyView<const void>;

}  // namespace hst
