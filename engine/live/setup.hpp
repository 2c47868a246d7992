// What a live engine makes of its settings.
#pragma once

#include "engine/plan/make_chain.hpp"
#include "hst/live.hpp"

namespace hst {

struct LiveJob {
  ScanInfo detector;  // It has no projections, and one series of flats.
  Chain chain;
  FilterSpec filter;
  Grid grid;
  Index depth = 0, bin = 1;
  double voxel_length = 1;
  HalfAcquisition
      half_acquisition;  // As it was asked for. `auto` is taken as off: the shape cannot wait for the angles.
  double sense = 1;      // The factor on the angles.
};

LiveJob make_live_job(const LiveSpec& spec, const Settings& settings, const Observer& observer);

}  // namespace hst
