// Reconstruction from files to files: all that hst-recon does.
#pragma once

#include <string>

#include "hst/observer.hpp"
#include "hst/report.hpp"
#include "hst/settings.hpp"

namespace hst {

// Writes the volume, then the preview and the report if the settings name them. All three names are checked first.
Report reconstruct_file(const std::string& scan, const Settings& settings, const Observer& observer = {});

}  // namespace hst
