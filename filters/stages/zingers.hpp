// Removal of the bright specks that stray photons leave.
#pragma once

#include "filters/stages/stage.hpp"
#include "hst/median.hpp"

namespace hst {

// Replaces a pixel that is more than the threshold above the median of the 3 x 3 about it.
class ZingerRemoval final : public Stage {
 public:
  explicit ZingerRemoval(double threshold) : filter_{3, 3, Edges::reflect, Replace::bright_outliers, threshold} {}

  StageTraits traits() const override {
    return {.name = "zingers", .domain = Domain::raw_pixels, .serves_search = true};
  }
  Range rows_needed(Range out) const override { return out.widened(1); }

  Step bind(const StageSizes& /*largest*/, Arena& /*arena*/) const override {
    return [this](const StageCall& call) {
      const View<float> all = call.spare.view(call.in.shape);
      call.backend.median({View<const float>(call.in), all, filter_});
      return all.rows(call.out_rows.shifted(-call.in_rows.begin));
    };
  }

 private:
  MedianFilter filter_;
};

}  // namespace hst
