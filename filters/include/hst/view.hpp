// Views of memory that somebody else owns, on the host or on a device.
#pragma once

#include <type_traits>

#include "hst/index.hpp"

namespace hst {

struct Shape {
  Index planes = 0, rows = 0, columns = 0;

  HST_HD constexpr Index size() const { return planes * rows * columns; }
  bool operator==(const Shape&) const = default;
};

// A stack of images. Columns are adjacent in memory; strides count elements.
template <class T>
struct View {
  T* data = nullptr;
  Shape shape;
  Index plane_stride = 0, row_stride = 0;

  HST_HD T* row(Index plane, Index number) const { return data + plane * plane_stride + number * row_stride; }
  HST_HD T& operator()(Index plane, Index number, Index column) const { return row(plane, number)[column]; }

  View planes(Range range) const {
    return {row(range.begin, 0), {range.size(), shape.rows, shape.columns}, plane_stride, row_stride};
  }
  View rows(Range range) const { return rows(Steps{range.begin, range.size(), 1}); }
  View rows(const Steps& steps) const {
    return {row(0, steps.first), {shape.planes, steps.count, shape.columns}, plane_stride, row_stride * steps.step};
  }
  View columns(Range range) const {
    return {data + range.begin, {shape.planes, shape.rows, range.size()}, plane_stride, row_stride};
  }
  // Planes become rows and rows planes: projections become sinograms, and nothing moves.
  View transposed() const { return {data, {shape.rows, shape.planes, shape.columns}, row_stride, plane_stride}; }

  template <class Constant>
  requires(std::is_same_v<Constant, const T> && !std::is_const_v<T>) operator View<Constant>() const {
    return {data, shape, plane_stride, row_stride};
  }
};

template <class T>
View<T> dense_view(T* data, const Shape& shape) {
  return {data, shape, shape.rows * shape.columns, shape.columns};
}

}  // namespace hst
