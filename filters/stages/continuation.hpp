// Rows that go on beyond the detector as the chords of a cylinder. The ramp filter is linear, so a filtered row differs
// from one with edge padding by two fixed curves, each times the value at one edge. Any diameter costs the same.
#pragma once

#include <vector>

#include "filters/device/arena.hpp"
#include "filters/device/pixel_op.hpp"

namespace hst {

// About the axis, in the pixels of the rows.
struct Cylinder {
  double center = 0, radius = 0, vergence = 0;

  // The distance from the centre at which its shadow ends.
  double shadow() const { return radius / std::sqrt(1 - radius * radius * vergence * vergence); }
};

// For rows that are filtered with edge padding to `length`: the curve of the left edge, and then that of the right.
// An edge beyond the cylinder keeps its padding.
std::vector<float> continuation_curves(const Cylinder& cylinder, Index columns, Index length);

struct TakeEdges {
  View<float> out;  // Two columns.
  View<const float> rows;
  const float* row_weights;  // Or null.

  HST_HD auto line(Index plane, Index row) const {
    return [from = rows.row(plane, row), last = rows.shape.columns - 1,
            weight = row_weights != nullptr ? row_weights[row] : 1.0F](int side) { return weight * from[side * last]; };
  }
};

struct AddCurves {
  View<float> out;
  View<const float> edges;
  const float* curves;

  HST_HD auto line(Index plane, Index row) const {
    return [values = out.row(plane, row), left = edges(plane, row, 0), right = edges(plane, row, 1), of_left = curves,
            of_right = curves + out.shape.columns](int column) {
      return values[column] + left * of_left[column] + right * of_right[column];
    };
  }
};

using ContinuationOps = PixelOps<TakeEdges, AddCurves>;

class Continuation {
 public:
  Continuation(Arena& arena, const Cylinder& cylinder, const Shape& largest, Index length)
      : backend_(arena.backend()),
        edges_(arena.take<float>(2 * largest.planes * largest.rows)),
        curves_(arena.upload<float>(2 * largest.columns,
                                    [&] { return continuation_curves(cylinder, largest.columns, length); })) {}

  // Call one before the filter and the other after it.
  void take_edges(View<float> rows, const float* row_weights) const {
    backend_->map({TakeEdges{edges_of(rows), rows, row_weights}});
  }
  void add_to(View<float> rows) const { backend_->map({AddCurves{rows, edges_of(rows), curves_.data}}); }

 private:
  View<float> edges_of(View<float> rows) const { return edges_.view({rows.shape.planes, rows.shape.rows, 2}); }

  Backend* backend_;
  Allocation<float> edges_;
  Allocation<const float> curves_;
};

}  // namespace hst
