// The per-pixel steps of finding how projections have moved.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// The mean of each block.
struct Shrink {
  View<float> out;
  View<const float> values;
  int block_rows, block_columns;

  HST_HD auto line(Index plane, Index row) const {
    return [this, from = values.row(plane, row * block_rows)](int column) {
      float sum = 0;
      for (int i = 0; i < block_rows; ++i)
        for (int j = 0; j < block_columns; ++j) sum += from[i * values.row_stride + Index{column} * block_columns + j];
      return sum / static_cast<float>(block_rows * block_columns);
    };
  }
};

// How alike each view is to the next, where they overlap, for each shift of that. No shift is the middle of a plane.
struct CorrelateNeighbours {
  View<float> out;
  View<const float> views;
  const std::int32_t* order;

  HST_HD auto line(Index pair, Index row) const {
    return [this, one = views.row(order[pair], 0), next = views.row(order[pair + 1], 0),
            down = static_cast<int>(row - out.shape.rows / 2)](int column) {
      const int right = column - static_cast<int>(out.shape.columns / 2);
      const int rows = static_cast<int>(views.shape.rows) - abs(down);
      const int columns = static_cast<int>(views.shape.columns) - abs(right);
      const float* first = one + (down < 0 ? -down : 0) * views.row_stride + (right < 0 ? -right : 0);
      const float* second = next + (down > 0 ? down : 0) * views.row_stride + (right > 0 ? right : 0);
      const float level = first[0];  // Without it, a high background would cancel all digits.
      float a = 0, b = 0, aa = 0, bb = 0, ab = 0;
      for (int i = 0; i < rows; ++i, first += views.row_stride, second += views.row_stride)
        for (int j = 0; j < columns; ++j) {
          const float x = first[j] - level, y = second[j] - level;
          a += x, b += y, aa += x * x, bb += y * y, ab += x * y;
        }
      const auto count = static_cast<float>(rows * columns);
      const float spread = sqrtf(fmaxf(aa - a * a / count, 0)) * sqrtf(fmaxf(bb - b * b / count, 0));
      return spread > 0 ? (ab - a * b / count) / spread : 0.0F;
    };
  }
};

// Column c of `out` is column c - `added_left` of the views, or the nearest, times its weight in that view.
struct WeighViews {
  View<float> out;
  View<const float> views;
  View<const float> weights;  // One plane, with a row for each view.
  int added_left;

  HST_HD auto line(Index view, Index row) const {
    return [from = views.row(view, row), by = weights.row(0, view), shift = added_left,
            last = static_cast<int>(views.shape.columns) - 1](int column) {
      return by[column] * from[clamped(column - shift, 0, last)];
    };
  }
};

// Keeps what can be sample: it is at least `floor`, and lies within the slice's circle.
struct ConfineSlices {
  View<float> out;
  float floor;

  HST_HD auto line(Index plane, Index row) const {
    const float middle = static_cast<float>(out.shape.columns - 1) / 2, y = static_cast<float>(row) - middle;
    return [=, values = out.row(plane, row), least = floor](int column) {
      const float x = static_cast<float>(column) - middle;
      const float inside = clamped(middle + 0.5F - sqrtf(x * x + y * y), 0.0F, 1.0F);
      return (values[column] > least ? values[column] : least) * inside;
    };
  }
};

// Sums down each column for a Gauss-Newton step, with the ramp filter as the norm. Of the slopes along u and v and the
// residual r, row 0 of `out` gets uu, uv and vv, and row 1 ur, vr and rr. The views have a pixel more on every side.
struct SumMatch {
  View<float> out;
  Index part_stride;
  View<const float> model, filtered_model, filtered_data;
  Index to_next_row;  // 0 if there is none.
  const float* window;

  HST_HD auto line(Index view, Index half) const {
    return [this, view, half](int column) {
      ThreeParts sums{};
      for (Index row = 0; row < model.shape.rows; ++row) {
        const float *p = &model(view, row, column), *fp = &filtered_model(view, row, column),
                    *fa = &filtered_data(view, row, column);
        const float u = (p[1] - p[-1]) / 2, v = (p[to_next_row] - p[-to_next_row]) / 2;
        if (half == 0) {
          const auto slope = [&](Index step) { return (fp[step] - fp[-step] + fa[step] - fa[-step]) / 4; };
          const float fu = slope(1), fv = slope(to_next_row);
          sums.parts[0] += u * fu, sums.parts[1] += (u * fv + v * fu) / 2, sums.parts[2] += v * fv;
        } else {
          const float r = *fa - *fp;
          sums.parts[0] += u * r, sums.parts[1] += v * r, sums.parts[2] += r * r;
        }
      }
      for (float& part : sums.parts) part *= window[column];
      return sums;
    };
  }
};

using MatchOps = PixelOps<Shrink, CorrelateNeighbours, WeighViews, ConfineSlices, SumMatch>;

}  // namespace hst
