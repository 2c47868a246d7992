// One volume from scans that are vertical steps of one sample. docs/stitching.md is the manual.
#pragma once

#include <map>
#include <span>
#include <string>

#include "hst/reconstruct.hpp"

namespace hst {

struct StackedScan {
  const Source* source = nullptr;
  // Where the stages that may lift the sample stood, by name. They may count in either direction, and may be left out.
  std::map<std::string, double> stages_um;
};

// Like reconstruct(), for scans in any order. The settings of the report's volume hold the offsets.
Report stitch(std::span<const StackedScan> scans, Sink& sink, const Settings& settings, const Observer& observer = {});

// Makes the checks that need no frame, and describes the work on each scan.
std::string describe_stitching(std::span<const StackedScan> scans, const Settings& settings,
                               const Observer& observer = {});

}  // namespace hst
