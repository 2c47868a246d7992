// The ramp filter and the projections' weights, for the methods that have them.
#pragma once

#include "engine/job/method.hpp"
#include "filters/stages/projection_filter.hpp"

namespace hst {

struct Filtering {
  FilterSpec filter;
  std::vector<double> weights;  // For each of the job's projections.
};

class BatchFilter {
 public:
  // For batches of up to `rows` filtered rows.
  BatchFilter(Arena& arena, const Filtering& filtering, const Plan& plan, Index rows, Index columns)
      : filter_(arena, filtering.filter, {plan.batch_size(), rows, columns},
                ProjectionFilter::Pairs::across_projections),
        weights_(
            plan.table_by_batch<float>(arena, [&](Index k) { return static_cast<float>(filtering.weights[k]); }).data),
        batch_size_(plan.batch_size()) {}

  // Gives every `row_step`-th row of the call's batch, filtered in place.
  View<float> apply(const MethodCall& call, Index row_step) const {
    return filter_.apply(call.batch, call.first_row, row_step, weights_ + call.batch_number * batch_size_);
  }

 private:
  ProjectionFilter filter_;
  const float* weights_;
  Index batch_size_;
};

}  // namespace hst
