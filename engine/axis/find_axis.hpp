#pragma once

#include "engine/run/scan_session.hpp"
#include "hst/settings.hpp"

namespace hst {

// The settings with a centre to start from: the middle of a centre sweep, the given one, or the detector's middle.
Settings with_trial_center(const ScanInfo& scan, Settings settings);

bool needs_axis_search(const Settings& settings);
// That, or the sense of a cone or the sign of a pitch.
bool needs_search(const ScanInfo& scan, const Settings& settings);

// The settings with the centre found, if none is given, and with the values that `align` names refined, and with the
// sense of a cone and the pitch of a helix settled. The values are rounded as they are printed, so that giving them
// back repeats the run. `trial` is the job with the trial centre.
Settings find_axis(ScanSession& session, const Job& trial, const Settings& settings);

}  // namespace hst
