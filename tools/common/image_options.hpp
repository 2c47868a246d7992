// The options that hst-median and hst-integrate share.
#pragma once

#include "engine/settings/parse.hpp"
#include "io/images/stream.hpp"
#include "tools/common/command_line.hpp"

namespace hst {

inline constexpr std::string_view frames_help =
    "A TIFF, a folder of TIFFs, FILE::/dataset, or an HDF5 file with one stack.";

// Hands an option's text to the parser that the C and Python interfaces use too.
template <class Options>
CommandLine::Handler setter(Options& options, std::string_view name) {
  return [&options, name](const std::string& text) { options.set(name, text); };
}

inline void add_running_options(CommandLine& line, ImageCall& call, bool& quiet) {
  line.group("Running");
  line.flag("--overwrite", "Replace an output that exists.", call.overwrite);
  line.option("--device", "auto|cpu|cuda[:N]", "Where to compute. auto takes the first GPU if there is one.",
              call.device);
  line.option("--threads", "N", "Threads that read, write and compute on the CPU. Default: one for each core.",
              [&call](const std::string& text) { call.threads = static_cast<int>(parse_integer(text, 1, 1024)); });
  line.option("--memory", "SIZE", "Host memory for the frames in flight, such as 512M. Default: half of what is free.",
              [&call](const std::string& text) { call.memory = parse_size(text); });
  line.flag("--quiet", "Show no progress and no notes.", quiet);
}

}  // namespace hst
