// Carries a scan's row axis over to the slices.
#pragma once

#include "engine/job/job.hpp"
#include "hst/settings.hpp"

namespace hst {

// The axis at `count` binned rows, from `first` on and `step` apart. It goes on evenly beyond the detector.
std::optional<RowAxis> row_axis_at(const ScanInfo& scan, Index bin, double first, Index count, Index step);

// Empty too where a slice is made of several rows, as with a tilt.
std::optional<RowAxis> slice_axis_of(const Job& job, const Settings& settings);

}  // namespace hst
