// The job that gives the cleaned scan, in place of a volume.
#pragma once

#include "engine/plan/make_job.hpp"

namespace hst {

// The scan's angles are in the sense and turn of the settings.
VolumeJob make_projections_job(const ScanInfo& scan, Settings settings, const std::shared_ptr<const FlatModel>& flats);

}  // namespace hst
