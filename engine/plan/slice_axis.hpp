// Carries a scan's row axis over to the slices.
#pragma once

#include "engine/job/job.hpp"
#include "hst/settings.hpp"

namespace hst {

std::optional<RowAxis> slice_axis_of(const Job& job, const Settings& settings);

}  // namespace hst
