// Runs one pass on several devices, each of which claims more slices when it has done its last.
#pragma once

#include "engine/run/device_pass.hpp"

namespace hst {

// Gives the references on a device, from an arena that lasts for the pass. Each device's thread calls it once.
using ReferencesFor = std::function<References(Index device, Arena& arena, const Observer& observer)>;

PassCounts run_on_devices(std::span<Backend* const> devices, const PassRun& run, const ReferencesFor& references_for,
                          const SliceSet& slices, const Observer& observer, StageTimes& times);

}  // namespace hst
