// A first guess of large shifts, from how each view lies against the one before it.
#pragma once

#include <span>
#include <vector>

#include "filters/device/arena.hpp"
#include "hst/shift.hpp"

namespace hst {

struct ChainedShifts {
  // They also follow what moves as the sample turns. The second lacks that, and with it any slow drift.
  std::vector<Shift> all, jumps;
  bool shows_sample = false;  // Whether neighbours are more alike than noise is,
  bool shows_height = false;  // and in a way that changes from row to row.
};

class NeighbourChain {
 public:
  // For views of less than about a hundred columns, since it tries every shift.
  NeighbourChain(Arena& arena, const Shape& views, std::span<const double> angles_deg);

  // It waits for the result.
  ChainedShifts run(View<const float> views) const;

 private:
  Backend* backend_;
  std::vector<std::int32_t> order_;  // By angle.
  Index smoothing_;                  // Views on each side.
  Shape shape_;                      // Of the correlations.
  Allocation<const std::int32_t> device_order_;
  Allocation<float> correlations_;
};

}  // namespace hst
