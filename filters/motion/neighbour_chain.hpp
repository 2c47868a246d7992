// A first guess of large shifts, from how each view lies against the one before it.
#pragma once

#include <span>
#include <vector>

#include "filters/device/arena.hpp"
#include "hst/shift.hpp"

namespace hst {

struct ChainedShifts {
  std::vector<Shift> all;       // They also follow what moves as the sample turns.
  std::vector<Shift> jumps;     // Without that, and so without any slow drift.
  std::vector<Shift> sudden;    // Only what changes within a few views, but a jump that lasts keeps its whole size.
  std::vector<Shift> balanced;  // All, with the slow part of the columns from the centroids, if those bear it out.
  bool shows_sample = false;    // Whether neighbours are more alike than noise is,
  bool shows_height = false;    // and in a way that changes from row to row.
};

class NeighbourChain {
 public:
  // For views of less than about a hundred columns, since it tries every shift.
  NeighbourChain(Arena& arena, const Shape& views, std::span<const double> angles_deg);

  // It waits for the result. There may be no centroids.
  ChainedShifts run(View<const float> views, std::span<const double> centroids) const;

 private:
  Backend* backend_;
  std::vector<std::int32_t> order_;  // By angle.
  Index smoothing_;                  // Views on each side.
  Shape shape_;                      // Of the correlations.
  Allocation<const std::int32_t> device_order_;
  Allocation<float> correlations_;
};

}  // namespace hst
