// Reconstruction from files to files: all that hst-recon does.
#pragma once

#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/report.hpp"
#include "hst/settings.hpp"

namespace hst {

// Writes the volume, then the preview and the report if the settings name them. All three names are checked first.
// The volume appears under its name only when it is whole. A run that fails keeps its slices for the setting `resume`.
Report reconstruct_file(const std::string& scan, const Settings& settings, const Observer& observer = {});

// Likewise, with one volume from scans that are vertical steps of one sample, as `hst-recon --stitch` makes it.
Report stitch_files(const std::vector<std::string>& scans, const Settings& settings, const Observer& observer = {});

}  // namespace hst
