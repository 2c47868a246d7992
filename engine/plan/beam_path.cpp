#include "engine/plan/beam_path.hpp"

#include <algorithm>

#include "filters/geometry/angles.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

// Of the sample, while it is in view.
double rise_in_view(const Axis& axis, const TurnWindow& window) {
  return (window.bottom - window.top) / Direction::at(axis.tilt_deg).cos;
}
std::string short_text(double value) {
  return rounded_text(value, clamped(2 - static_cast<int>(std::floor(std::log10(value))), 0, 15));
}
double turns_needed(const TurnWindow& window) { return window.joins_opposites ? 0.5 : 1; }

}  // namespace

std::optional<double> source_distance_m(const ScanInfo& scan, const Settings& settings) {
  if (settings.source_distance_m) return settings.source_distance_m;
  return sweeps(settings, AxisParameter::source_distance) ? sweep_middle(settings) : scan.source_distance_m;
}

double vergence_at(double source_distance_m, const ScanInfo& scan, const Settings& settings) {
  const std::optional<double> pixel = pixel_size_um(scan, settings);
  if (!pixel)
    throw UsageError(concat("--source-distance needs the size of a pixel at the sample, which ", scan.name,
                            " does not give; add --pixel-size MICRONS"));
  return *pixel * 1e-6 / source_distance_m;
}

Axis axis_of(const ScanInfo& scan, const Settings& settings) {
  const Index used_rows = scan.rows / settings.bin * settings.bin;
  const std::optional<double> source = source_distance_m(scan, settings);
  return {settings.center.value_or((scan.columns - 1) / 2.0),
          settings.center_row.value_or(scan.center_row.value_or((used_rows - 1) / 2.0)),
          settings.tilt_deg,
          settings.roll_deg,
          source ? vergence_at(*source, scan, settings) : 0,
          pitch_of(scan, settings)};
}

std::vector<double> angles_of(std::vector<double> stated_deg, double pitch, const Settings& settings) {
  if (settings.rotation == Rotation::reverse)
    for (double& angle : stated_deg) angle = -angle;
  for (double& angle : stated_deg) angle += settings.rotate_deg;
  return pitch == 0 ? stated_deg : unwrapped(std::move(stated_deg));
}

void check_source(const Geometry& geometry, const Box& box, const ScanInfo& scan, const Settings& settings) {
  const double vergence = geometry.axis().vergence;
  if (vergence == 0 || geometry.least_depth(box) > std::max(0.02, 4 * vergence)) return;
  const double pixel = pixel_size_um(scan, settings).value(),
               voxel_mm = pixel * 1e-3 * static_cast<double>(settings.bin);
  throw UsageError(concat(
      "the source, ", short_text(voxel_mm / vergence),
      " mm from the axis, is inside the volume or touches it: its corners reach ",
      short_text(voxel_mm * (1 - geometry.least_depth(box)) / vergence),
      " mm; check --source-distance, in metres, and --pixel-size, which is the size at the sample (", pixel, " um)"));
}

double half_fan_deg(const Detector& detector) {
  const Axis& axis = detector.axis;
  return degrees(std::atan(std::min(axis.center, detector.columns - 1 - axis.center) * axis.vergence));
}

void check_pitch(const Detector& detector, const TurnWindow& window, Index bin, const Observer& observer) {
  const Axis& axis = detector.axis;
  const double on_axis = rise_in_view(axis, window) / turns_needed(window);
  const auto raw = [&](double rows) { return rounded_text(std::max(rows, 0.0) * static_cast<double>(bin), 1); };
  if (std::abs(axis.pitch) >= on_axis)
    throw UsageError(concat("a pitch of ", raw(std::abs(axis.pitch)),
                            " rows a turn leaves gaps: this scan needs less than ", raw(on_axis),
                            "; give the right one with --pitch, or --pitch 0 if it is no helix"));
  // Near the source the cone is lower, and the opposite ray comes later.
  const double fan = radians(half_fan_deg(detector));
  const double at_rim =
      on_axis *
      (window.joins_opposites ? std::pow(std::cos(fan), 2) / (1 + 2 * fan / std::numbers::pi) : 1 - std::sin(fan));
  if (std::abs(axis.pitch) > at_rim)
    observer.warn(concat("--pitch ", raw(std::abs(axis.pitch)),
                         " leaves gaps far from the axis, so expect streaks there; this cone needs less than ",
                         raw(at_rim)));
}

Index helix_depth(const Geometry& helix, const TurnWindow& window) {
  const Axis& axis = helix.axis();
  const double height = helix.travel() + rise_in_view(axis, window) - 2 * turns_needed(window) * std::abs(axis.pitch);
  return static_cast<Index>(clamped(height + 1e-9, 0.0, 1e15)) + 1;
}

}  // namespace hst
