// How much each projection counts in filtered backprojection.
#pragma once

#include "engine/methods/filtering.hpp"
#include "engine/plan/make_chain.hpp"

namespace hst {

// With the factor for the units. The observer hears of what the angles lack.
Filtering filtering_of(const ScanInfo& scan, const Recipe& recipe, bool full_turn, const Observer& observer);

// The degrees that no projection covers from either side.
double missing_wedge_deg(const ScanInfo& scan, const Recipe& recipe, bool full_turn);

}  // namespace hst
