// Coarser pixels.
#pragma once

#include "filters/stages/stage.hpp"

namespace hst {

// The mean of each block of `factor` x `factor` pixels.
struct Bin {
  View<float> out;
  View<const float> values;
  int factor;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row * factor), stride = values.row_stride, side = factor](int column) {
      float sum = 0;
      for (int i = 0; i < side; ++i)
        for (int j = 0; j < side; ++j) sum += from[i * stride + Index{column} * side + j];
      return sum / static_cast<float>(side * side);
    };
  }
};

using BinningOps = PixelOps<Bin>;

// What is left over at the far edges is dropped.
class Binning final : public Stage {
 public:
  explicit Binning(Index factor) : factor_(factor) {}

  StageTraits traits() const override { return {"binning", Domain::raw_pixels}; }
  Range rows_needed(Range out) const override { return {out.begin * factor_, out.end * factor_}; }

  Detector output(const Detector& in) const override {
    const auto [center, center_row, tilt_deg, roll_deg, vergence, pitch] = in.axis;
    const auto factor = static_cast<double>(factor_);
    return {in.rows / factor_,
            in.columns / factor_,
            {binned_position(center, factor_), binned_position(center_row, factor_), tilt_deg, roll_deg,
             vergence * factor, pitch / factor}};
  }

  Step bind(const StageSizes& /*largest*/, Arena& /*arena*/) const override {
    return [this](const StageCall& call) {
      call.backend.map({Bin{call.out(), call.in, static_cast<int>(factor_)}});
      return call.out();
    };
  }

 private:
  Index factor_;
};

}  // namespace hst
