#pragma once

#include <string>

#include "hst/report.hpp"
#include "io/picture/canvas.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// The slices of a finished sweep side by side, each with its value and the best one marked, above the curve of the
// scores. Of a long sweep it shows evenly spaced slices, the best among them.
Canvas draw_sweep_sheet(Output& output, const std::string& title, const Report& report, const Observer& observer);

}  // namespace hst
