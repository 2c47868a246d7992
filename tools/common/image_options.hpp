// The options that hst-median and hst-integrate share.
#pragma once

#include "io/images/image_call.hpp"
#include "tools/common/table_options.hpp"

namespace hst {

inline constexpr std::string_view frames_help =
    "A TIFF, EDF or FITS file, a folder or pattern of those, FILE::/dataset, or an HDF5 file with one stack.";

inline void add_running_options(CommandLine& line, ImageCall& call, bool& quiet) {
  line.group("Running");
  for (const char* name : {"overwrite", "device", "threads", "memory"})
    add_option(line, find_setting(name), call.settings);
  line.flag("--quiet", "Show no progress and no notes.", quiet);
}

}  // namespace hst
