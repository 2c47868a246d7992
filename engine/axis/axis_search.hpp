// The two searches behind find_axis().
#pragma once

#include <string>

#include "engine/run/scan_session.hpp"

namespace hst {

struct AxisQuestion {
  Settings settings;  // Those that decide what the projections hold, with no geometry.
  Axis start;         // In raw pixels.
  bool center_is_given = false;
  bool find_center = false, find_tilt = false, find_roll = false;
};

struct AxisAnswer {
  Axis axis;
  std::string doubt;               // Why it is not to be trusted; empty if it is.
  std::optional<double> roll_deg;  // If it was not asked for, and differs from the given one.
};

// For scans without tilt: from opposite views, checked against the sinogram.
AxisAnswer find_upright_axis(ScanSession& session, const AxisQuestion& question);

// For laminography: the axis that makes a plane with structure sharpest, from coarse to fine.
AxisAnswer find_tilted_axis(ScanSession& session, const AxisQuestion& question);

}  // namespace hst
