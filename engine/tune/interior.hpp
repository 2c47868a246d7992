// Tells of a sample that is wider than the view.
#pragma once

#include "engine/survey/survey.hpp"

namespace hst {

// The settings have the axis.
void tell_of_wide_sample(const FrameSurvey& survey, const Settings& settings, const Observer& observer);

}  // namespace hst
