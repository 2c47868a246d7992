// The ramp filter and the projections' weights, for the methods that have them.
#pragma once

#include "engine/job/method.hpp"
#include "filters/stages/cone.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/projection_filter.hpp"

namespace hst {

// A cone's projections over less than a turn.
struct ShortScan {
  Axis axis;
  double arc_deg = 0;
  std::vector<double> along_deg;  // For each of the job's projections.
};

struct Filtering {
  FilterSpec filter;
  std::vector<double> weights;  // For each of the job's projections.
  std::optional<ShortScan> short_scan;
};

class BatchFilter {
 public:
  // For batches of up to `rows` filtered rows.
  BatchFilter(Arena& arena, const Filtering& filtering, const Plan& plan, Index rows, Index columns)
      : filter_(arena, filtering.filter, {plan.batch_size(), rows, columns},
                ProjectionFilter::Pairs::across_projections),
        weights_(
            plan.table_by_batch<float>(arena, [&](Index k) { return static_cast<float>(filtering.weights[k]); }).data),
        batch_size_(plan.batch_size()),
        backend_(arena.backend()) {
    if (!filtering.short_scan) return;
    const ShortScan& scan = *filtering.short_scan;
    parker_ = {
        arena.take<float>(batch_size_ * columns).view({1, batch_size_, columns}),
        plan.table_by_batch<float>(arena, [&](Index k) { return static_cast<float>(radians(scan.along_deg[k])); }).data,
        static_cast<float>(radians(scan.arc_deg)), static_cast<float>(scan.axis.center),
        static_cast<float>(scan.axis.vergence)};
  }

  // Gives every `row_step`-th row of the call's batch, filtered in place.
  View<float> apply(const MethodCall& call, Index row_step) const {
    if (std::optional<ParkerWeights> own = parker_) {
      own->out = own->out.rows(Range{0, call.batch.shape.planes});
      own->along += call.batch_number * batch_size_;
      backend_->map({*own});
      backend_->map({Multiply{call.batch.transposed(), own->out}});
    }
    return filter_.apply(call.batch, call.first_row, row_step, weights_ + call.batch_number * batch_size_);
  }

 private:
  ProjectionFilter filter_;
  const float* weights_;
  Index batch_size_;
  Backend* backend_;
  std::optional<ParkerWeights> parker_;  // For the first batch.
};

}  // namespace hst
