// The job that gives the cleaned scan, in place of a volume.
#pragma once

#include "engine/plan/make_job.hpp"

namespace hst {

// The scan's angles are in the sense and turn of the settings.
VolumeJob make_projections_job(const ScanInfo& scan, Settings settings, const std::shared_ptr<const FlatModel>& flats);

// What such a scan cannot state, as the options that reconstruct it, in its own pixels. Such as "--center 31.5".
std::string options_for_projections(const VolumeInfo& projections);

}  // namespace hst
