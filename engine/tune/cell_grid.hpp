// A coarse copy of a frame: short stretches of some rows.
#pragma once

#include <numeric>
#include <vector>

#include "filters/base/ranges.hpp"

namespace hst {

struct CellGrid {
  Index width;              // Of a cell, in pixels. Those left over at the far edge are dropped.
  Index columns;            // Of cells.
  std::vector<Index> rows;  // Of the detector.

  CellGrid(Index detector_rows, Index detector_columns)
      : width(ceil_div(detector_columns, 256)),
        columns(detector_columns / width),
        rows(spread_over({0, detector_rows}, 8192 / columns)) {}

  Index size() const { return std::ssize(rows) * columns; }

  // `pixels_of(i)` points to the pixels of `rows[i]`.
  template <class Pixels>
  std::vector<float> means(const Pixels& pixels_of) const {
    std::vector<float> cells(size());
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const float* pixels = pixels_of(i);
      for (Index cell = 0; cell < columns; ++cell, pixels += width)
        cells[i * columns + cell] = std::accumulate(pixels, pixels + width, 0.0F) / static_cast<float>(width);
    }
    return cells;
  }
};

}  // namespace hst
