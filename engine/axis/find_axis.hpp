#pragma once

#include "engine/plan/make_job.hpp"
#include "engine/run/scan_session.hpp"
#include "hst/settings.hpp"

namespace hst {

// The settings with a centre to start from: the middle of a centre sweep, the given one, or the detector's middle.
Settings with_trial_center(const ScanInfo& scan, Settings settings);

// The job that searches start from: that of the whole scan, about the trial centre.
Job search_trial(const ScanInfo& scan, const Settings& settings, const Findings& findings);

bool needs_axis_search(const Settings& settings);
// That, or the sense of a cone or the sign of a pitch.
bool needs_search(const ScanInfo& scan, const Settings& settings);

// The settings with the centre found, if none is given, and with the values that `align` names refined, and with the
// sense of a cone and the pitch of a helix settled. The values are rounded as they are printed, so that giving them
// back repeats the run. `trial` is from search_trial().
Settings find_axis(ScanSession& session, const Job& trial, const Settings& settings, const Observer& observer);

}  // namespace hst
