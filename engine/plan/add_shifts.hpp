// The stages that undo the settings' shifts.
#pragma once

#include "filters/stages/chain.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

// For each of the scan's projections, in raw pixels. Empty if there are none.
std::vector<Shift> shifts_of(const ScanInfo& scan, const Settings& settings);

// Refuses shifts that do not suit the scan as it is stored.
void check_shifts(const ScanInfo& stored, const Settings& settings);

// To a chain that has line integrals, and has done all that belongs to the detector's own pixels.
void add_shifts(Chain& chain, const ScanInfo& scan, const Settings& settings);

}  // namespace hst
