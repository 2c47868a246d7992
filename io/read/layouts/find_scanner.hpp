// Finds the metadata files of laboratory scanners.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

bool is_scanner_file(const std::string& name);

// The scan of such a file, or of a folder that has one. Nothing for any other name.
std::optional<FoundScan> find_scanner_scan(const std::string& name, const Settings& settings);

// For images that were named without their scanner's file, and so would be taken as those of a parallel beam.
void warn_of_scanner_file(FoundScan& scan);

}  // namespace hst
