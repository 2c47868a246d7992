// Slices of a finished output side by side.
#pragma once

#include <string>

#include "hst/report.hpp"
#include "io/picture/canvas.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// Each slice with its value and the best one marked, above the curve of any scores. Of a long sweep it shows evenly
// spaced slices, the best among them.
Canvas draw_sweep_sheet(Output& output, const std::string& title, const Report& report, const Observer& observer);

// The middle slice at evenly spaced times, above the curve of how far it has come from the first.
Canvas draw_series_sheet(Output& output, const std::string& title, const Report& report, const Observer& observer);

}  // namespace hst
