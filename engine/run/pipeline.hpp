// Runs a planned job. Reading, both copies, computing and writing overlap.
#pragma once

#include "engine/run/slab_builder.hpp"

namespace hst {

struct PipelineRun {
  const Source& source;
  const Job& job;
  const References& references;
  Sink* sink = nullptr;  // Begun and finished by the caller.
  IntegerScale scale;
  SlabBuilder::Inspector inspector;
};

struct PipelineCounts {
  Index replaced_values = 0, clipped_values = 0;

  void operator+=(const PipelineCounts& more) {
    replaced_values += more.replaced_values;
    clipped_values += more.clipped_values;
  }
};

// From the first wanted plane to the last.
Range wanted_span(Range planes, const std::function<bool(Index plane)>& is_wanted);

// Cuts each slab down to the span of its wanted planes, and each band to the rows of what is left of its slabs.
// Gives the number of planes that stay.
Index keep_planes(Plan& plan, const Job& job, const std::function<bool(Index plane)>& is_wanted);

// Slices that the sink already has are skipped, unless an inspector must see them.
PipelineCounts run_pipeline(Backend& backend, const PipelineRun& run, Plan plan, const Observer& observer,
                            StageTimes& times);

}  // namespace hst
