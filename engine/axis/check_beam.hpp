#pragma once

#include "engine/survey/survey.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// Whether the two ends of a ray must agree, with the axis of these settings.
bool can_check_beam(const Axis& axis, const Settings& settings);

// Names a vergence that fits the frames far better than the axis's own. It is negative for the other sense.
void warn_of_vergence(double better, const Axis& axis, const Settings& settings, const Observer& observer);

// Warns if the survey's rays fit another source distance or sense far better than that of the settings, which have a
// centre. It reads nothing. A helix's rays end in other rows, so find_axis() checks those.
void check_beam(const FrameSurvey& survey, const Settings& settings, const Observer& observer);

}  // namespace hst
