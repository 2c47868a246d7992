// Half acquisition: a full turn with the axis near one edge of the detector.
#pragma once

#include <algorithm>

#include "filters/stages/stage.hpp"

namespace hst {

// Weights the columns that are seen twice, and extends the short side with zeros. The filter spreads
// values into the extension, and those must be backprojected too.
struct Widen {
  View<float> out;
  View<const float> projections;
  const float* weights;  // One for each column of `out`, 0 in the extension.
  int added_left;

  HST_HD auto line(Index plane, Index row) const {
    const int last = static_cast<int>(projections.shape.columns) - 1;
    return [=, from = projections.row(plane, row), by = weights, shift = added_left](int column) {
      return by[column] * from[clamped(column - shift, 0, last)];
    };
  }
};

using WideningOps = PixelOps<Widen>;

// For each column. Those of a column and its mirror image add up to 2. Both half turns see `overlap` columns on each
// side of the axis; it is negative if the short side is on the right.
inline std::vector<float> overlap_weights(const Detector& detector, double overlap) {
  std::vector<float> weights(detector.columns);
  for (Index u = 0; u < detector.columns; ++u)
    weights[u] =
        static_cast<float>(1 + std::sin(radians(90) * clamped((u - detector.axis.center) / overlap, -1.0, 1.0)));
  return weights;
}

class Widening final : public Stage {
 public:
  // Both half turns see `overlap` columns on each side of the axis, and one of them sees `reach`.
  Widening(const Detector& in, bool short_on_left, double overlap, double reach)
      : out_(in), outwards_(short_on_left ? 1 : -1), overlap_(overlap) {
    const double short_side = short_on_left ? in.axis.center : in.columns - 1 - in.axis.center;
    const auto added = static_cast<Index>(std::max(std::ceil(reach - short_side), 0.0));
    added_left_ = short_on_left ? added : 0;
    out_.columns += added;
    out_.axis.center += static_cast<double>(added_left_);
  }

  Index added_left() const { return added_left_; }

  StageTraits traits() const override { return {"half acquisition", Domain::line_integrals}; }
  Detector output(const Detector& /*in*/) const override { return out_; }

  Step bind(const StageSizes& /*largest*/, Arena& arena) const override {
    return [this, weights = arena.upload<float>(out_.columns, [this] {
      return overlap_weights(out_, outwards_ * overlap_);
    })](const StageCall& call) {
      call.backend.map({Widen{call.out(), call.in, weights.data, narrow<int>(added_left_)}});
      return call.out();
    };
  }

 private:
  Detector out_;
  Index added_left_;
  double outwards_, overlap_;
};

}  // namespace hst
