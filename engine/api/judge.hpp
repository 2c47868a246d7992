// What the counts of a finished run have to tell the user.
#pragma once

#include "engine/methods/sample_look.hpp"
#include "engine/pipeline/slab_builder.hpp"

namespace hst {

void judge_counts(const Settings& settings, const PassCounts& counts, Index slices, const Observer& observer);
void judge_solve(const std::vector<double>& residuals, const PassCounts& counts, const SampleLook& look,
                 const Observer& observer);

}  // namespace hst
