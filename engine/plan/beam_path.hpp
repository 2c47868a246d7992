// What the settings and the scan together say of the source and the stage, and the checks of that.
#pragma once

#include <algorithm>

#include "filters/geometry/geometry.hpp"
#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

inline std::optional<double> pixel_size_um(const ScanInfo& scan, const Settings& settings) {
  return settings.pixel_size_um ? settings.pixel_size_um : scan.pixel_size_um;
}

inline bool aligns(const Settings& settings, AxisParameter parameter) {
  return std::ranges::count(settings.align, parameter) > 0;
}
inline bool sweeps_axis(const Settings& settings) { return settings.sweep && settings.sweep->option.empty(); }
inline bool sweeps(const Settings& settings, AxisParameter parameter) {
  return sweeps_axis(settings) && settings.sweep->parameter == parameter;
}
inline double sweep_middle(const Settings& settings) { return (settings.sweep->from + settings.sweep->to) / 2; }

// Empty for a parallel beam.
std::optional<double> source_distance_m(const ScanInfo& scan, const Settings& settings);
inline double pitch_of(const ScanInfo& scan, const Settings& settings) {
  return settings.pitch.value_or(scan.pitch.value_or(0));
}

// In raw pixels. A cone without a pixel size is refused.
double vergence_at(double source_distance_m, const ScanInfo& scan, const Settings& settings);
Axis axis_of(const ScanInfo& scan, const Settings& settings);

// The angles as the geometry takes them: through all turns of a helix, and in the sense and turn of the settings.
std::vector<double> angles_of(std::vector<double> stated_deg, double pitch, const Settings& settings);

// Refuses a source in the box or next to it.
void check_source(const Geometry& geometry, const Box& box, const ScanInfo& scan, const Settings& settings);

// Half the angle that the rays through the field of view span.
double half_fan_deg(const Detector& detector);

// Refuses a pitch that leaves voxels on the axis unseen from some direction, and warns if it leaves others so.
void check_pitch(const Detector& detector, const TurnWindow& window, Index bin, const Observer& observer);
// The slices that are seen from every direction.
Index helix_depth(const Geometry& helix, const TurnWindow& window);

}  // namespace hst
