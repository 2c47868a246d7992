// From a calibration to all that an Integrator needs for azimuthal integration.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "filters/integrate/splitting.hpp"
#include "hst/settings.hpp"

namespace hst {

inline constexpr Index max_bins = 1'000'000;

struct AzimuthalSettings {
  Index bins = 1000;
  RadialUnit unit = RadialUnit::q_per_nm;
  std::optional<Interval> radial_range;  // By default, all that the detector covers.
  Sector sector;
  bool solid_angle = true;
  std::optional<double> polarization;  // From -1 to 1. Without it there is no correction.
};

struct AzimuthalPlan {
  IntegrationTable table;
  std::vector<double> radial;  // The centre of each bin.
  std::vector<float> norm;     // Flat times solid angle times polarisation; empty if there is none of them.
};

// For frames of this size; `flat` is one of them, or empty. `threads` of 0 means one for each usable core.
// Settings that make no sense, or that leave no pixel, are a UsageError.
AzimuthalPlan plan_azimuthal(const Calibration& calibration, Index rows, Index columns,
                             const AzimuthalSettings& settings, std::span<const float> flat = {}, int threads = 0);

}  // namespace hst
