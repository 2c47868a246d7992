// How the beam changed during a scan: by the air beside the sample, or by a monitor.
#pragma once

#include <optional>

#include "engine/survey/profiles.hpp"

namespace hst {

// The standard deviation of what does not last from one value to the next.
double noise_in(const std::vector<double>& values);

// The transmission of the columns at the edges that the sample never covers, for each projection. Empty if there are
// none.
std::vector<double> air_levels(const Profiles& profiles);

// The readings as References needs them: those of the flats are for a projection's exposure, and come from the nearest
// projections where the scan has none that make sense. Empty unless nine projections in ten have a reading above 0.
std::optional<ScanInfo::Monitor> usable_monitor(ScanInfo::Monitor stated, const ScanInfo& scan, InputKind input);

// Whether the frames are steadier with the monitor than without. Both hold the same transmissions.
bool bears_out(const Profiles& without, const Profiles& with);

}  // namespace hst
