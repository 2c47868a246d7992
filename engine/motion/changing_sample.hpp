// Notices a time series that is taken for one volume.
#pragma once

#include "engine/survey/survey.hpp"

namespace hst {

void tell_of_changing_sample(const FrameSurvey& survey, const Settings& settings, const Observer& observer);

}  // namespace hst
