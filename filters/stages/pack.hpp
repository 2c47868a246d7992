// Rows go to the FFT in pairs, padded, and come back cropped and scaled. Pairs never span two planes.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "hst/choices.hpp"

namespace hst {

// Sample i of the pair's row h is column 2i + h of one row when interleaved, and column i of two rows when planar.
struct Pack {
  View<float> out;
  View<const float> rows;  // An odd last one is paired with zeros.
  FftLayout layout;
  Padding padding;

  HST_HD auto line(Index plane, Index row) const {
    const int interleaved = layout == FftLayout::interleaved ? 1 : 0;
    const Index first = row << interleaved;
    const int present = static_cast<int>(clamped<Index>(rows.shape.rows - first, 0, 2));
    const int count = static_cast<int>(rows.shape.columns);
    const int middle = (count + static_cast<int>(out.shape.columns >> interleaved)) / 2;
    return
        [=, samples = rows.row(plane, first), stride = rows.row_stride, edge = padding == Padding::edge](int column) {
          const int i = column >> interleaved, h = column & interleaved;
          // The padding wraps around: its far half lies before the first sample.
          const int source = i < count ? i : i < middle ? count - 1 : 0;
          return h < present && (edge || i < count) ? samples[h * stride + source] : 0.0F;
        };
  }
};

struct Unpack {
  View<float> out;
  View<const float> packed;
  FftLayout layout;
  float scaling;
  const float* row_weights = nullptr;  // If given, a further factor for each row of a plane.

  HST_HD auto line(Index plane, Index row) const {
    const int interleaved = layout == FftLayout::interleaved ? 1 : 0;
    const float* samples = packed.row(plane, row >> interleaved) + (row & interleaved);
    const float factor = row_weights != nullptr ? scaling * row_weights[row] : scaling;
    return [=](int column) { return samples[column << interleaved] * factor; };
  }
};

// Multiplies each plane by the same image, or each row by the same row if the image's row stride is 0.
struct Multiply {
  View<float> out;
  View<const float> factors;

  HST_HD auto line(Index plane, Index row) const {
    return [values = out.row(plane, row), by = factors.row(0, row)](int column) { return values[column] * by[column]; };
  }
};

struct CopyValues {
  View<float> out;
  View<const float> values;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row)](int column) { return from[column]; };
  }
};

using PackOps = PixelOps<Pack, Unpack, Multiply, CopyValues>;

}  // namespace hst
