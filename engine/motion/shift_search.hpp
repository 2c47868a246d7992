// Finds how the sample has moved in each projection, by projection matching from coarse to fine.
#pragma once

#include "engine/motion/view_pyramid.hpp"

namespace hst {

struct ShiftQuestion {
  Settings settings;  // Any shifts and centre that they have are a start.
  Findings findings;  // With the look.
  Index stored_projections = 0;
  Index most_columns = 512;
};

struct ShiftAnswer {
  Settings settings;          // With the centre and the sense of rotation that go with the shifts.
  std::vector<Shift> shifts;  // For each of the session's projections, in raw pixels, without their gauge.
  std::string doubt;          // Why they are not to be trusted; empty if they are.
  Index cut_to_bin = 0;       // If the budget has stopped the search at this binning.
};

// It prints nothing.
ShiftAnswer match_projections(ScanSession& session, const ShiftQuestion& question);

// Throws a Shortage unless the coarsest search fits. Gives what that holds while the centre is found.
Footprint plan_least_match(const Job& volume, const Settings& settings, const Kept& kept);

// The setting for shifts of the scan's projections, rounded as they are stored. Those left out get none.
Shifts as_setting(std::span<const Shift> shifts, const ScanInfo& scan, Index stored_projections);

}  // namespace hst
