// Runs one plan on several devices, each of which claims more slabs when it has done its last.
#pragma once

#include <span>

#include "engine/run/pipeline.hpp"

namespace hst {

// The references of `run` are on the first device; the others average their own from `flats_and_darks`. `machine` is
// one device's share, which the plan must fit. An inspector is not served.
PipelineCounts run_shared_pipeline(std::span<Backend* const> devices, const PipelineRun& run,
                                   const Source& flats_and_darks, const Machine& machine, Plan plan,
                                   const Observer& observer, StageTimes& times);

}  // namespace hst
