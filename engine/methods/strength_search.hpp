// A pass that finds the strength of total variation, on a few thin slabs with content or on the whole tilted volume.
#pragma once

#include "engine/job/slice_set.hpp"
#include "engine/methods/iterative.hpp"

namespace hst {

class TotalVariation;

// Its slices are the chain's rows, and it makes no planes of them. One device must get all of rows().
class StrengthSearch final : public Method {
 public:
  // Where the sample is comes from the `contrasts` of some of the chain's `rows`.
  StrengthSearch(IterativeSpec spec, double guess, const std::vector<Index>& rows,
                 const std::vector<double>& contrasts);

  const SliceSet& rows() const { return rows_; }
  // After the pass.
  double strength() const { return *strength_; }

  MethodTraits traits() const override {
    return {.rows = 1,
            .columns = 1,
            .planes_are_rows = true,
            .iterations = spec_.solver.iterations,
            .needs_one_device = true};
  }
  Range rows_for(const Steps& slices) const override { return {slices.first, slices.last() + 1}; }
  Approach approach(const DeviceInfo& device, Index /*planes_together*/, bool /*in_order*/) const override {
    return spec_.approach(device, rows_.count());
  }
  MethodStep bind(const Plan& plan, Arena& arena) const override;
  std::string text(const Plan& plan) const override;

 private:
  void search(TotalVariation& solver, const MethodCall& call) const;

  IterativeSpec spec_;
  SliceSet rows_;
  Index run_planes_ = INT64_MAX;
  std::shared_ptr<double> strength_;  // The guess, until then.
};

}  // namespace hst
