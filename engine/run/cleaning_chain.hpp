// The stages between the flat correction and the ramp filter, for whole scans and live reconstruction alike.
#pragma once

#include <memory>
#include <optional>

#include "engine/plan/job.hpp"
#include "filters/stages/stripes/stripes.hpp"

namespace hst {

class CleaningChain {
 public:
  // `work` is on the device, as [buffer][1][float]. It has two buffers, unless every stage of the job works in place.
  CleaningChain(Backend& backend, const Job& job, View<float> work, const std::optional<StripeSpec>& stripes,
                const std::optional<PhaseSpec>& phase);

  // Where no stage needs transmissions, the correction takes the logarithm, which saves a pass.
  bool leaves_log_to_correction() const { return needs_log_ && !needs_transmissions_; }

  // From corrected raw rows in the first buffer to line integrals on the working detector, in either buffer.
  View<float> run(View<float> batch, const RowChain& rows);

 private:
  // The buffer that `current` is not in.
  View<float> other_than(const View<float>& current, Index rows, Index columns) const;

  Backend& backend_;
  const Job& job_;
  View<float> work_;
  bool needs_log_, needs_transmissions_;
  Buffer widening_weights_;
  std::unique_ptr<StripeRemover> stripes_;
  std::optional<PhaseFilter> phase_;
};

}  // namespace hst
