#pragma once

#include "engine/methods/sample_look.hpp"
#include "engine/survey/probe.hpp"

namespace hst {

// From these rows of some projections. They are ascending, and begin and end where the beam does.
SampleLook look_at_sample(const Probe& probe, const Source& scan, const std::vector<Index>& rows);

}  // namespace hst
