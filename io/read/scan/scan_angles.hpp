// Gives each projection its angle.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// Before FROM:TO is spread over frames of [angle, exposure, row, column]: plans an angle for each group, if the scan's
// own angles or its frames show that the second axis counts exposures. A doubt is returned as a warning.
std::vector<std::string> plan_groups(FoundScan& scan);

// Leaves one angle for each projection, or throws an Error.
void match_angles(const std::string& name, bool skip_missing, FoundScan& scan);

}  // namespace hst
