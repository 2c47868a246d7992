// The options that hst-recon and hst-view have beside the settings.
#pragma once

#include "engine/settings/option.hpp"
#include "engine/settings/parse.hpp"
#include "io/jobs/follow.hpp"

namespace hst {

inline constexpr Option<FollowOptions> follow_options[] = {
    {"Following", "follow", "", "The scan is still being written, as HDF5 in SWMR mode or as a growing folder.",
     [](FollowOptions& options, std::string_view text, const auto&) { options.is_on = parse_boolean(text); }},
    {"Following", "follow-timeout", "SECONDS", "How long its writer may be silent.",
     [](FollowOptions& options, std::string_view text, const auto&) { options.timeout_s = parse_positive(text); },
     [](const FollowOptions& options, const auto&) { return to_text(options.timeout_s); }},
    {"Following", "follow-projections", "N",
     "How many projections it will have, if no list of its angles says so beforehand.",
     [](FollowOptions& options, std::string_view text, const auto&) {
       options.projections = parse_integer(text, 1, max_projections);
     }},
};

inline void validate(const FollowOptions& options) {
  if (!options.is_on && (options.projections || options.timeout_s != FollowOptions{}.timeout_s))
    throw UsageError("--follow-timeout and --follow-projections need --follow");
}

}  // namespace hst
