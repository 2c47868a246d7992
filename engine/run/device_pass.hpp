// Runs one planned pass, or some slices of it, on one device.
#pragma once

#include "engine/pipeline/slab_builder.hpp"
#include "engine/plan/passes.hpp"
#include "hst/observer.hpp"

namespace hst {

struct PassRun {
  const Pass& pass;
  const Source& source;
  Sink* sink = nullptr;  // Begun and finished by the caller.
  Encoding encoding;
};

// The progress counts the slices that are not asked for as done.
PassCounts run_on_device(Backend& backend, const PassRun& run, const References& references, const SliceSet& slices,
                         const Observer& observer, StageTimes& times);

}  // namespace hst
