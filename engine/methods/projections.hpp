// The projections of a chain as they are: the cleaned scan.
#pragma once

#include <algorithm>

#include "engine/job/method.hpp"
#include "filters/stages/pack.hpp"

namespace hst {

// Plane s is some rows of projection s.
class CleanedProjections final : public Method {
 public:
  CleanedProjections(Index projections, Steps rows, Index columns)
      : projections_(projections), rows_(rows), columns_(columns) {}

  // As in a helix, a slab needs only some of the projections.
  MethodTraits traits() const override { return {.rows = rows_.count, .columns = columns_, .follows_helix = true}; }
  Range rows_for(const Steps& /*slices*/) const override { return {rows_.first, rows_.last() + 1}; }
  bool needs(const Steps& slices, Range positions) const override { return !planes_among(slices, positions).empty(); }
  std::string text(const Plan& /*plan*/) const override { return "none; each slice is a projection"; }

  // A batch that two slabs share is cleaned twice, so batches are small, and a slab is mostly some whole ones.
  Approach approach(const DeviceInfo& /*device*/, Index /*planes_together*/, bool /*in_order*/) const override {
    return {.groups = AngleGroups::in_order(projections_), .most_batch = 8};
  }

  MethodStep bind(const Plan& plan, Arena& arena) const override {
    return [this, &plan, backend = arena.backend()](const MethodCall& call) {
      const Range positions = Range{0, projections_}.piece(call.batch_number, plan.batch_size());
      if (const Range planes = planes_among(call.slices, positions); !planes.empty()) {
        const Steps in_batch{call.slices[planes.begin] - positions.begin, planes.size(), call.slices.step};
        const View<float> chosen = call.batch.transposed().rows(in_batch).transposed();
        backend->map({CopyValues{call.slab.planes(planes), chosen.rows(Steps{0, rows_.count, rows_.step})}});
      }
      call.book_time("correct");
    };
  }

 private:
  static Range planes_among(const Steps& slices, Range positions) {
    const auto before = [&](Index position) {
      return std::min(ceil_div(std::max<Index>(position - slices.first, 0), slices.step), slices.count);
    };
    return {before(positions.begin), before(positions.end)};
  }

  Index projections_;
  Steps rows_;
  Index columns_;
};

}  // namespace hst
