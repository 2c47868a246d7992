#include "engine/axis/check_beam.hpp"

#include "engine/plan/beam_path.hpp"
#include "filters/axis/conjugate_fit.hpp"
#include "filters/axis/opposite_views.hpp"
#include "filters/geometry/angles.hpp"

namespace hst {

bool can_check_beam(const Axis& axis, const Settings& settings) {
  return axis.tilt_deg == 0 && !sweeps_axis(settings) && !settings.series &&
         (!settings.shifts || settings.shifts->values.empty());
}

void warn_of_vergence(double better, const Axis& axis, const Settings& settings, const Observer& observer) {
  const double pixels = std::min(1 / std::abs(better), 1e9), scale = std::pow(10, std::floor(std::log10(pixels)) - 1);
  const std::string about =
      concat("about ", rounded_text(std::round(pixels / scale) * scale, 0), " pixels from the axis");
  if (axis.vergence == 0)
    observer.warn(concat("the frames look like those of a cone beam, with its source ", about,
                         ", so the volume is blurred; give --source-distance METRES and --pixel-size MICRONS"));
  else if (std::abs(better + axis.vergence) < axis.vergence / 2)
    observer.warn(concat("the frames show the other sense of rotation, so the volume is blurred; give --rotation ",
                         settings.rotation == Rotation::reverse ? "forward" : "reverse"));
  else
    observer.warn(concat("the frames fit a source ", about, " far better than one at ",
                         rounded_text(1 / axis.vergence, 0),
                         "; check --source-distance, in metres, and --pixel-size, which is the size at the sample"));
}

void check_beam(const FrameSurvey& survey, const Settings& settings, const Observer& observer) {
  const ScanInfo& scan = survey.scan().info();
  const Profiles& profiles = survey.profiles();
  const Axis axis = axis_of(scan, settings);
  if (std::ssize(profiles) < 32 || profiles[0].size() < 16 || axis.pitch != 0 || !can_check_beam(axis, settings))
    return;
  const std::vector<double> angles = angles_of(scan.angles_deg, 0, settings);
  // Before that, too few rays are seen twice.
  if (CoveredArc::of(angles).length_deg < 186) return;

  const EvenViews even = even_views(angles, 360);
  const Index cells = std::ssize(profiles[0]);
  std::vector<float> values;
  for (const Blend& view : even.views)
    for (Index cell = 0; cell < cells; ++cell) {
      const double value = std::lerp(profiles[view.first][cell], profiles[view.second][cell], view.share_of_second);
      values.push_back(static_cast<float>(settings.input == InputKind::attenuation ? value : -std::log(value)));
    }
  ThreadPool alone(1);
  const std::optional<double> better =
      better_vergence({dense_view(values.data(), {1, std::ssize(even.views), cells}), even.step_deg, even.is_closed,
                       axis.center_row, 1, static_cast<double>(scan.columns) / static_cast<double>(cells)},
                      axis, alone);
  if (better) warn_of_vergence(*better, axis, settings, observer);
}

}  // namespace hst
