// What the recorded motions mean for a scan: a helix, or a blur to be warned of.
#pragma once

#include <span>

#include "io/read/layouts/layout.hpp"

namespace hst {

// Sets the scan's pitch if the sample rises evenly with the angles, which are those of its projections or none.
// Names the other motions that shift the projections by enough to blur the volume.
void settle_motion(std::span<const double> angles_deg, const Settings& settings, FoundScan& scan);

}  // namespace hst
