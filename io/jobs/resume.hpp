// Going on with a run as it began.
#pragma once

#include "hst/source.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// The settings to run with: those that the request asked for, and with --resume the earlier run's findings in place of
// new searches. Slices that an earlier version made are kept only if this one gives the same.
Settings settings_to_run(const Source& scan, const OutputRequest& request, Output& output, const Observer& observer);

}  // namespace hst
