#include "engine/plan/make_projections.hpp"

#include "engine/methods/projections.hpp"
#include "engine/plan/slice_axis.hpp"
#include "engine/settings/table.hpp"
#include "engine/settings/values.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

Steps chosen_rows(const Settings& settings, const Detector& detector) {
  const SliceChoice choice = settings.slices.value_or(SliceChoice{});
  const Index end = choice.end.value_or(detector.rows);
  if (end > detector.rows || choice.begin >= detector.rows)
    throw UsageError(concat("--slices ", to_text(choice), " passes the end: the projections have ",
                            count_text(detector.rows, settings.bin > 1 ? "binned row" : "row"), ", numbered from 0"));
  const Axis& axis = detector.axis;
  if (choice.step > 1 && (!axis.is_level() || axis.roll_deg != 0 || axis.pitch != 0))
    throw UsageError(concat("--slices ", to_text(choice), " leaves gaps between the rows, but in a cone, in a helix ",
                            "and with a tilt or roll, a slice needs several; leave out the step, or use --bin"));
  return {choice.begin, ceil_div(end - choice.begin, choice.step), choice.step};
}

ScanInfo cleaned_scan(const ScanInfo& scan, const Settings& settings, const Detector& detector, const Steps& rows) {
  ScanInfo cleaned{scan.name, scan.projections, rows.count, detector.columns, settings.dtype, scan.angles_deg};
  cleaned.input = InputKind::attenuation;
  if (std::ssize(scan.times_s) == scan.projections) cleaned.times_s = scan.times_s;
  if (settings.pixel_size_um) cleaned.pixel_size_um = *settings.pixel_size_um * static_cast<double>(settings.bin);
  cleaned.energy_kev = settings.energy_kev ? settings.energy_kev : scan.energy_kev;
  cleaned.distance_m = settings.distance_m ? settings.distance_m : scan.distance_m;
  cleaned.distance_is_effective = scan.distance_is_effective && cleaned.distance_m == scan.distance_m;
  cleaned.source_distance_m = settings.source_distance_m;
  if (detector.axis.pitch != 0) cleaned.pitch = detector.axis.pitch;
  if (const double row = detector.axis.center_row - static_cast<double>(rows.first);
      cleaned.source_distance_m && row != (rows.count - 1) / 2.0)
    cleaned.center_row = row;
  cleaned.row_axis = row_axis_at(scan, settings.bin, static_cast<double>(rows.first), rows.count, rows.step);
  return cleaned;
}

}  // namespace

VolumeJob make_projections_job(const ScanInfo& scan, Settings settings, const std::shared_ptr<const FlatModel>& flats) {
  const Chain chain = make_cleaning(scan, settings, flats);
  const Detector& detector = chain.output();
  const Steps rows = chosen_rows(settings, detector);
  settings.pixel_size_um = pixel_size_um(scan, settings);
  // With a tilt or a roll, the middle of some rows cannot stand for that of all.
  if (settings.slices && (settings.tilt_deg != 0 || settings.roll_deg != 0))
    settings.center_row = chain.detectors().front().axis.center_row;
  VolumeJob made{{scan, settings.flat_average, positions_in({0, scan.projections}), chain,
                  std::make_shared<CleanedProjections>(scan.projections, rows, detector.columns),
                  Steps{0, scan.projections}, settings.dtype}};
  made.full_turn = is_full_turn(scan.angles_deg);
  VolumeInfo& volume = made.volume = {made.job.shape(), settings.dtype, made.job.slices, "attenuation"};
  volume.scan = cleaned_scan(scan, settings, detector, rows);
  volume.voxel_size_um = volume.scan->pixel_size_um;
  if (settings.range) volume.scale = scale_of(*settings.range, settings.dtype);
  volume.settings = std::move(settings);
  return made;
}

std::string options_for_projections(const VolumeInfo& projections) {
  const Settings& settings = projections.settings.value();
  std::string options = concat("--center ", binned_position(settings.center.value(), settings.bin));
  if (settings.center_row && !settings.source_distance_m)
    options += concat(" --center-row ", binned_position(*settings.center_row, settings.bin) -
                                            static_cast<double>(settings.slices.value_or(SliceChoice{}).begin));
  for (const char* name : {"tilt", "roll", "half-acquisition", "units"})
    if (is_given(settings, name)) options += concat(" --", name, ' ', find_setting(name).get(settings));
  return options;
}

}  // namespace hst
