// The stages that a batch of projections passes on the device, from raw values to filtered line integrals.
#pragma once

#include <optional>

#include "engine/plan/planner.hpp"
#include "engine/run/cleaning_chain.hpp"
#include "engine/run/references.hpp"

namespace hst {

// Raw values on the device, as [projection][row][column].
struct Load {
  const std::byte* data = nullptr;
  Range rows;
  Index batch = 0;
};

class ProjectionStages {
 public:
  ProjectionStages(Backend& backend, const Job& job, const Plan& plan, const References& references);

  // Runs them as far as the job's product asks. The result holds the slab's working rows, or for an upright job just
  // its planes, until the next call.
  View<const float> run(const Load& load, const Slab& slab);

  // Raw values so far that were not finite or out of range.
  Index replaced_values();

 private:
  View<float> correct(const Load& load, Range rows);

  Backend& backend_;
  const Job& job_;
  const Plan& plan_;
  const References& references_;
  Buffer work_, mixes_, weights_, replaced_;
  CleaningChain cleaning_;
  std::optional<RampFilter> ramp_;
  std::vector<Index> counted_up_to_;  // For each batch, the raw row.
};

}  // namespace hst
