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

// "a" for x/a.h5, and "a_entry2" for x/a.h5::/entry2.
std::string short_name_of_scan(const std::string& scan);

// Fills {scan} and {folder} into the names of the output, the preview and the report. It refuses names that two scans
// would share, or that would replace one of the scans.
std::vector<ScanCall> name_files(std::vector<ScanCall> patterns);

// Makes the folders that a scan's files are to be in.
void make_folders_for(const Settings& settings);
// For a call that is only checked: its files move up into the folders that exist.
Settings without_new_folders(Settings settings);

// Only an interruption stops it. At the end it throws one error that lists the scans that failed.
void for_each_scan(const std::vector<ScanCall>& calls, const Observer& observer,
                   const std::function<void(const ScanCall&, const Observer&)>& work);

}  // namespace hst
