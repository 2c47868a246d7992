// Finds the polynomial that undoes beam hardening.
#pragma once

#include "engine/plan/make_job.hpp"
#include "engine/run/scan_session.hpp"

namespace hst {

// The settings have the axis. The values are rounded as they are printed.
Hardening find_hardening(ScanSession& session, const Settings& settings, const Findings& findings);

// Warns of a polynomial that falls again within the scan's line integrals.
void check_hardening(const FrameSurvey& survey, const Settings& settings, const Observer& observer);

}  // namespace hst
