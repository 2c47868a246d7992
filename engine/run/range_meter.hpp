// The values that an integer volume is to span, from slices spread through it.
#pragma once

#include <algorithm>

#include "engine/job/job.hpp"
#include "hst/settings.hpp"
#include "hst/statistics.hpp"

namespace hst {

class RangeMeter final : public Inspector {
 public:
  explicit RangeMeter(const Steps& slices) : skip_(ceil_div(slices.count, most_slices)) {
    const Index count = ceil_div(slices.count, skip_);
    slices_ = {slices[(slices.count - 1 - (count - 1) * skip_) / 2], count, slices.step * skip_};
  }

  // Those that it wants to see.
  const Steps& slices() const { return slices_; }

  Look bind(const Shape& largest, Arena& arena) override {
    return [this, backend = arena.backend(), results = arena.take<Statistics>(largest.planes).data](
               View<const float> slab, Range) {
      backend->statistics(slab, results);
      for (const Statistics& plane : backend->download(results, slab.shape.planes)) total_.merge(plane);
    };
  }

  Interval range() const {
    if (total_.finite == 0) return {0, 1};
    if (total_.max - total_.min < 1e-30F) return {total_.min, total_.min + std::max(1.0F, std::abs(total_.min))};
    // The slices between may reach a little further.
    const double allowance = skip_ > 1 ? (double{total_.max} - total_.min) / 20 : 0;
    return {total_.min - allowance, total_.max + allowance};
  }

 private:
  static constexpr Index most_slices = 32;

  Index skip_;
  Steps slices_;
  Statistics total_;
};

}  // namespace hst
