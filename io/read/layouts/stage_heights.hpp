// Where the stages that may lift the sample stood during a scan.
#pragma once

#include <map>
#include <string>

#include "hst/settings.hpp"

namespace hst {

// In micrometres, by names that the scans of one instrument share. The scan must be one that can be opened.
std::map<std::string, double> read_stage_heights(const std::string& scan, const Settings& settings);

}  // namespace hst
