#pragma once

#include "engine/survey/survey.hpp"

namespace hst {

// Warns if the survey's rays fit another source distance or sense far better than that of the settings, which have a
// centre. It reads nothing.
void check_beam(const FrameSurvey& survey, const Settings& settings, const Observer& observer);

}  // namespace hst
