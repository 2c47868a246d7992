// Reconstruction on devices that stay open, alone or as one of several processes that make a volume together.
#pragma once

#include <functional>

#include "engine/devices/device_list.hpp"
#include "engine/run/pipeline.hpp"
#include "hst/reconstruct.hpp"

namespace hst {

// Called with this process's counts when its slices are written. What it returns is judged and reported.
using CountExchange = std::function<PipelineCounts(const PipelineCounts& own)>;

// The budgets and the threads are the list's. In a team, each sink claims to have the slices of the others.
Report reconstruct_on(DeviceList& devices, const Source& source, Sink& sink, const Settings& settings,
                      const Observer& observer, const CountExchange& exchange = std::identity());

}  // namespace hst
