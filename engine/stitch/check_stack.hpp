#pragma once

#include "hst/stitch.hpp"

namespace hst {

// Makes every check that needs neither a device nor a frame. It gives the settings with the scans' pixel size.
Settings checked_for_stack(std::span<const StackedScan> scans, Settings settings, const Observer& observer);

}  // namespace hst
