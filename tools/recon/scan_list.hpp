// Several scans in one call: the names of their files, and going on after one has failed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/settings.hpp"

namespace hst {

struct ScanCall {
  std::string scan;
  Settings settings;
};

// Fills {scan} and {folder} into the names of the output, the preview and the report. It refuses names that two scans
// would share, or that would replace one of the scans.
std::vector<ScanCall> name_files(const std::vector<std::string>& scans, const Settings& settings);

// Only an interruption stops it. At the end it throws one error that lists the scans that failed.
void for_each_scan(const std::vector<ScanCall>& calls, const Observer& observer,
                   const std::function<void(const ScanCall&, const Observer&)>& work);

}  // namespace hst
