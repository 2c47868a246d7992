// The options of hst-recon: one for each row of the settings table, and a few of the command's own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/jobs/follow.hpp"

namespace hst {

struct ReconCall {
  std::vector<std::string> scans;
  std::string config, table, summary;
  FollowOptions follow;
  Settings settings;
  bool quiet = false, dry_run = false;
};

// Empty if it has printed the help or the like, and the command is done.
std::optional<ReconCall> parse_recon_call(int argc, const char* const* argv);

}  // namespace hst
