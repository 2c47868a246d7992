// Moves each projection back to where a still stage would have put it.
#pragma once

#include <vector>

#include "filters/stages/stage.hpp"
#include "hst/shift.hpp"

namespace hst {

// Lanczos's kernel for one shift. It keeps far more detail than a cubic, and a whole shift is exact.
struct ShiftTaps {
  static constexpr int count = 8;

  int first = 0;  // From a pixel to the first that it reads.
  float weights[count] = {};

  static ShiftTaps of(double shift);
};

// In both, the detector's edge continues. `projections` picks the taps of each plane.
struct ShiftColumns {
  View<float> out;
  View<const float> values;
  const ShiftTaps* taps;
  const std::int32_t* projections;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row), by = taps[projections[plane]],
            last = static_cast<int>(values.shape.columns) - 1](int column) {
      float sum = 0;
      for (int i = 0; i < ShiftTaps::count; ++i) sum += by.weights[i] * from[clamped(column + by.first + i, 0, last)];
      return sum;
    };
  }
};

struct ShiftRows {
  View<float> out;
  View<const float> values;
  Index first_row;  // That of `values` on which `out` begins.
  const ShiftTaps* taps;
  const std::int32_t* projections;

  struct Line {
    const float* rows[ShiftTaps::count];
    ShiftTaps by;

    HST_HD float operator()(int column) const {
      float sum = 0;
      for (int i = 0; i < ShiftTaps::count; ++i) sum += by.weights[i] * rows[i][column];
      return sum;
    }
  };

  HST_HD Line line(Index plane, Index row) const {
    Line made{{}, taps[projections[plane]]};
    for (int i = 0; i < ShiftTaps::count; ++i)
      made.rows[i] = values.row(plane, clamped<Index>(first_row + row + made.by.first + i, 0, values.shape.rows - 1));
    return made;
  }
};

using ShiftingOps = PixelOps<ShiftColumns, ShiftRows>;

// In one direction.
class Shifting final : public Stage {
 public:
  // A shift for each projection of the scan, in the pixels of the domain.
  Shifting(std::vector<double> shifts, double Shift::*direction, Domain domain, Index rows);

  StageTraits traits() const override { return {moves_rows_ ? "vertical shifts" : "shifts", domain_}; }
  Range rows_needed(Range out) const override;
  Step bind(const StageSizes& largest, Arena& arena) const override;

 private:
  std::vector<double> shifts_;
  bool moves_rows_;
  Domain domain_;
  Index rows_;
  double least_, most_;
};

}  // namespace hst
