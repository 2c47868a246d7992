// Which projections make each volume of a time series.
#pragma once

#include <vector>

#include "hst/settings.hpp"
#include "hst/sink.hpp"

namespace hst {

struct SeriesWindows {
  std::vector<Range> numbers;  // Of the projections as they are stored, so that frames left out later move no window.
  TimeAxis axis;
};

// A window that the scan cannot fill is a UsageError.
SeriesWindows windows_of(const ScanInfo& stored, const Settings& settings);

// The projections of a scan that are left of these numbers.
Range projections_numbered(const ScanInfo& scan, Range numbers);

// How far the stage has turned at each projection, however the angles are wrapped and whichever way they go.
std::vector<double> degrees_travelled(std::span<const double> angles_deg);

}  // namespace hst
