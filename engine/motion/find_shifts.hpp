// Settles the shifts: by a search, or from the scan's translations.
#pragma once

#include "engine/motion/shift_search.hpp"

namespace hst {

bool needs_shift_search(const ScanInfo& scan, const Settings& settings);

// The settings with the shifts, and with all else that `align` names if it names them.
Settings find_shifts(ScanSession& session, ShiftQuestion question);

}  // namespace hst
