// Reconstruction of whole scans.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hst/observer.hpp"
#include "hst/report.hpp"
#include "hst/settings.hpp"
#include "hst/sink.hpp"
#include "hst/source.hpp"

namespace hst {

class Backend;

// Such as "1.2.3".
std::string_view version();

// Reconstructs the scan into the sink. The first error of any worker, or a Cancelled, stops all and is thrown here.
// A job that cannot fit is refused before the sink is touched.
Report reconstruct(const Source& source, Sink& sink, const Settings& settings, const Observer& observer = {});

// The same on a back end that is already open, whatever device the settings name.
Report reconstruct(Backend& backend, const Source& source, Sink& sink, const Settings& settings,
                   const Observer& observer = {});

// The same on several, all GPUs or all the CPU, which take slabs as they become free.
Report reconstruct(std::span<Backend* const> devices, const Source& source, Sink& sink, const Settings& settings,
                   const Observer& observer = {});

// How reconstruct() would cut the work and how much memory it would take, in a few lines. No frame is read.
std::string describe_plan(const Source& source, const Settings& settings, const Observer& observer = {});

}  // namespace hst
