// The rows of a chain as they are, or filtered: for searches, and for passes that prepare another.
#pragma once

#include <optional>

#include "engine/methods/filtering.hpp"
#include "filters/stages/pack.hpp"

namespace hst {

// Plane s is row s of every projection.
class Sinograms final : public Method {
 public:
  Sinograms(Index projections, Index columns, std::optional<Filtering> filtering = std::nullopt)
      : projections_(projections), columns_(columns), filtering_(std::move(filtering)) {}

  MethodTraits traits() const override { return {projections_, columns_, true}; }
  Range rows_for(const Steps& slices) const override { return {slices.first, slices.last() + 1}; }
  Approach approach(const DeviceInfo& /*device*/, Index /*planes_together*/, bool /*in_order*/) const override {
    return {AngleGroups::in_order(projections_)};
  }
  std::string text(const Plan& /*plan*/) const override { return "sinograms"; }

  MethodStep bind(const Plan& plan, Arena& arena) const override {
    std::optional<BatchFilter> filter;
    if (filtering_) filter.emplace(arena, *filtering_, plan, plan.slab_planes, columns_);
    return [this, filter, &plan, backend = arena.backend()](const MethodCall& call) {
      const Index step = call.slices.step;
      const View<float> rows = filter ? filter->apply(call, step) : call.batch.rows(Steps{0, call.slices.count, step});
      const Range projections = Range{0, projections_}.piece(call.batch_number, plan.batch_size());
      backend->map({CopyValues{call.slab.rows(projections), rows.transposed()}});
      call.book_time("correct and filter");
    };
  }

 private:
  Index projections_, columns_;
  std::optional<Filtering> filtering_;
};

}  // namespace hst
