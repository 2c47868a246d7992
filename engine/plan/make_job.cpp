// From settings to a job, with the checks that need the scan.
#include <algorithm>
#include <numeric>

#include "engine/plan/job.hpp"
#include "engine/settings/values.hpp"
#include "filters/geometry/angles.hpp"

namespace hst {
namespace {

void choose_phase(Job& job) {
  const Settings& settings = job.settings;
  if (!settings.paganin && !settings.unsharp) return;
  PhaseKernel kernel;
  if (settings.unsharp) kernel = {0, settings.unsharp->amount, settings.unsharp->sigma};
  if (settings.paganin) {
    const auto energy = settings.energy_kev ? settings.energy_kev : job.scan.energy_kev;
    const auto distance = settings.distance_m ? settings.distance_m : job.scan.distance_m;
    const auto pixel = pixel_size_um(job.scan, settings);
    if (!energy || !distance || !pixel)
      throw UsageError(concat("--paganin needs values that ", job.scan.name, " does not give; add",
                              energy ? "" : " --energy KEV", distance ? "" : " --distance METRES",
                              pixel ? "" : " --pixel-size MICRONS"));
    kernel.length = PhaseKernel::paganin_length(*settings.paganin, *energy, *distance, *pixel * settings.bin);
    if (kernel.length > std::max(job.binned.columns, job.binned.rows))
      throw UsageError(concat("--paganin ", *settings.paganin, " would blur over ", rounded_text(kernel.length, 0),
                              " pixels, more than the detector has; check --energy (", *energy, " keV), --distance (",
                              *distance, " m) and --pixel-size (", *pixel, " um)"));
    job.settings.energy_kev = energy;
    job.settings.distance_m = distance;
  }
  job.phase = kernel;
}

// Turns projections so that the axis is upright and, without tilt, so that each slice is a row. The turned detector
// holds all of the real one.
void choose_turn(Job& job) {
  const Detector& real = job.binned;
  const Axis& axis = real.axis;
  job.working = real;
  job.turned_columns = real.columns;
  const bool rows_are_slices = job.depth == real.rows && axis.center_row == (real.rows - 1) / 2.0;
  if (job.settings.sweep || (axis.roll_deg == 0 && (axis.tilt_deg != 0 || rows_are_slices))) return;

  const Direction roll = Direction::at(axis.roll_deg);
  Interval across{INFINITY, -INFINITY}, along = across;
  for (const double u : {-axis.center, real.columns - 1 - axis.center})
    for (const double v : {-axis.center_row, real.rows - 1 - axis.center_row}) {
      across = {std::min(across.low, roll.across(u, v)), std::max(across.high, roll.across(u, v))};
      along = {std::min(along.low, roll.along(u, v)), std::max(along.high, roll.along(u, v))};
    }
  // The axis moves by whole pixels, so that those near it are not blurred.
  const auto cover = [](const Interval& span, double& center, Index& size) {
    center += std::ceil(-span.low - center - 1e-9);
    size = static_cast<Index>(std::ceil(span.high + center - 1e-9)) + 1;
  };
  Axis& turned = job.working.axis;
  cover(across, turned.center, job.working.columns);
  cover(along, turned.center_row, job.working.rows);
  if (axis.tilt_deg == 0) {
    turned.center_row = (job.depth - 1) / 2.0;
    job.working.rows = job.depth;
  }
  turned.roll_deg = 0;
  job.turned_columns = job.working.columns;
  job.turn = UprightMap{{axis.center - turned.center * roll.cos + turned.center_row * roll.sin, roll.cos, -roll.sin},
                        {axis.center_row - turned.center * roll.sin - turned.center_row * roll.cos, roll.sin, roll.cos},
                        real.columns,
                        real.rows};
}

// Gives the side of the full slice.
Index choose_widening(Job& job, const Observer& observer) {
  const double center = job.binned.axis.center, last = job.binned.columns - 1.0;
  HalfAcquisition& choice = job.settings.half_acquisition;
  if (choice == HalfAcquisition::automatic) {
    const bool untilted =
        job.settings.tilt_deg == 0 && !(job.settings.sweep && job.settings.sweep->parameter == AxisParameter::tilt);
    const bool far_out = std::abs(center - last / 2) > (last + 1) / 10;
    choice = untilted && job.full_turn && far_out ? HalfAcquisition::on : HalfAcquisition::off;
  }
  if (choice == HalfAcquisition::off) return job.binned.columns;
  if (!job.full_turn)
    throw UsageError(concat("--half-acquisition on needs a full turn, which ", job.scan.name, " is not"));

  // With roll, the detector's edge comes closer to the axis at one end.
  const double slant = std::abs(std::tan(radians(job.binned.axis.roll_deg))) *
                       std::max(job.binned.axis.center_row, job.binned.rows - 1 - job.binned.axis.center_row);
  const double overlap = std::min(center, last - center) - slant, reach = std::max(center, last - center);
  if (overlap <= 0)
    throw UsageError(concat("half acquisition needs the axis on the detector in every row, and --center ",
                            *job.settings.center, " is not"));
  if (overlap < 10)
    observer.warn(concat("the two half turns overlap by only ", rounded_text(2 * overlap + 1, 0),
                         " columns, so the middle of each slice may show a seam"));

  Detector& working = job.working;
  const bool short_on_left = center < last / 2;
  const double short_side = short_on_left ? working.axis.center : working.columns - 1 - working.axis.center;
  const auto added = static_cast<Index>(std::max(std::ceil(reach - short_side), 0.0));
  Widening widening{short_on_left ? added : 0, std::vector<float>(working.columns + added)};
  working.columns += added;
  working.axis.center += static_cast<double>(widening.added_left);
  for (Index u = 0; u < working.columns; ++u) {
    const double outwards = (short_on_left ? 1 : -1) * (u - working.axis.center) / overlap;
    widening.weights[u] = static_cast<float>(1 + std::sin(radians(90) * std::clamp(outwards, -1.0, 1.0)));
  }
  job.widening = std::move(widening);
  const Index side = static_cast<Index>(2 * reach) + 1;
  observer.note(concat("half acquisition: slices are ", side, " pixels wide"));
  return side;
}

void choose_planes(Job& job, Index side) {
  const Settings& settings = job.settings;
  const SliceChoice choice = settings.slices.value_or(SliceChoice{});
  const Index end = choice.end.value_or(job.depth);
  if (end > job.depth || choice.begin >= job.depth)
    throw UsageError(concat("--slices ", to_text(choice), " passes the end: the volume has ",
                            count_text(job.depth, "slice"), ", numbered from 0"));
  job.slices = {choice.begin, ceil_div(end - choice.begin, choice.step), choice.step};
  if (settings.sweep) {
    if (settings.slices && job.slices.count > 1) throw UsageError("--sweep takes one slice: give --slices one number");
    job.swept_slice = settings.slices ? choice.begin : job.depth / 2;
    job.sweep = sweep_values(*settings.sweep);
    job.slices = {0, std::ssize(job.sweep), 1};
  }
  const Region region = settings.region.value_or(Region{{0, side}, {0, side}});
  if (region.rows.end > side || region.columns.end > side)
    throw UsageError(concat("--region ", to_text(region), " lies outside the slice, which is ", side, " x ", side));
  job.grid = Grid::centred(side).part(region.rows, region.columns);
}

void choose_weights(Job& job, const Observer& observer) {
  // Opposite views are the same only with an upright axis that sees both sides.
  const bool tilted = job.settings.tilt_deg != 0;
  AngularWeights found = angular_weights(job.angles_deg(), job.full_turn && (tilted || job.widening) ? 360 : 180);
  if (tilted && !job.full_turn)
    observer.warn("the axis is tilted but the scan covers less than a full turn, so the volume will be distorted");
  if (found.missing_deg > 0)
    observer.warn(concat("a wedge of ", rounded_text(found.missing_deg, 1),
                         " degrees has no projections: expect streaks, and values that are too low"));
  const double voxel = voxel_length(job.scan, job.settings);
  for (double& weight : found.weights) weight /= voxel;
  job.weights = std::move(found.weights);
}

}  // namespace

std::optional<double> pixel_size_um(const ScanInfo& scan, const Settings& settings) {
  return settings.pixel_size_um ? settings.pixel_size_um : scan.pixel_size_um;
}

bool in_centimetres(const ScanInfo& scan, const Settings& settings) {
  const bool known = pixel_size_um(scan, settings).has_value();
  if (settings.units == Units::cm && !known)
    throw UsageError(
        concat("--units cm needs the pixel size, which ", scan.name, " does not give; add --pixel-size MICRONS"));
  return known && settings.units != Units::pixel;
}

double voxel_length(const ScanInfo& scan, const Settings& settings) {
  const double pixel = in_centimetres(scan, settings) ? *pixel_size_um(scan, settings) * 1e-4 : 1;
  return pixel * static_cast<double>(settings.bin);
}

void check_scan(const ScanInfo& scan, const Settings& settings) {
  const auto refuse = [&](const std::string& why) { throw Error(concat(scan.name, ": ", why)); };
  const std::string size = concat(count_text(scan.projections, "projection"), " of ", scan.rows, " x ", scan.columns);
  if (std::min({scan.projections, scan.rows, scan.columns}) < 1) refuse("the scan is empty: it has " + size);
  if (std::max(scan.rows, scan.columns) > max_detector_side || scan.projections > max_projections)
    refuse(concat(size, " pass the limits of ", max_projections, " projections and ", max_detector_side,
                  " pixels a side"));
  if (std::ssize(scan.angles_deg) != scan.projections)
    refuse(concat("there are ", count_text(std::ssize(scan.angles_deg), "angle"), " for ",
                  count_text(scan.projections, "projection"), "; give the right ones with --angles"));
  if (!std::all_of(scan.angles_deg.begin(), scan.angles_deg.end(), [](double angle) { return std::isfinite(angle); }))
    refuse("an angle is not a finite number; give the right ones with --angles");
  if (const double covered = 180 - angular_weights(scan.angles_deg, 180).missing_deg; covered < 10)
    refuse(concat("the angles cover only ", rounded_text(covered, 2),
                  " degrees, too few to reconstruct; if they are wrong or in other units, give them with --angles"));
  if (settings.input == InputKind::counts && scan.flat_frames() == 0)
    refuse("there are no flats; give them with --flats, or say with --input that the frames are already corrected");
  if (settings.bin > std::min(scan.rows, scan.columns))
    throw UsageError(concat("--bin ", settings.bin, " is more than the detector's ", scan.rows, " x ", scan.columns));
}

Job make_job(const ScanInfo& scan, const Settings& settings, const Observer& observer, std::vector<Index> projections) {
  Job job{.scan = scan, .settings = settings, .projections = std::move(projections)};
  if (job.projections.empty()) {
    job.projections.resize(scan.projections);
    std::iota(job.projections.begin(), job.projections.end(), 0);
  }
  job.full_turn = is_full_turn(scan.angles_deg);

  const double center = settings.center.value();
  if (center < 0 || center > scan.columns - 1.0)
    throw UsageError(concat("--center ", center, " is off the detector, whose columns are 0 to ", scan.columns - 1));
  const Index bin = job.bin = settings.bin, rows = scan.rows / bin;
  const double center_row = settings.center_row ? binned_position(*settings.center_row, bin) : (rows - 1) / 2.0;
  job.binned = {
      rows, scan.columns / bin, {binned_position(center, bin), center_row, settings.tilt_deg, settings.roll_deg}};
  const double full_depth = std::ceil(static_cast<double>(rows) / std::cos(radians(settings.tilt_deg)) - 1e-9);
  if (!settings.depth && full_depth > 4 * max_detector_side)
    throw UsageError(
        concat("--tilt ", settings.tilt_deg, " gives a volume of ", full_depth, " slices; limit it with --depth"));
  job.depth = settings.depth.value_or(static_cast<Index>(full_depth));

  choose_phase(job);
  choose_turn(job);
  choose_planes(job, choose_widening(job, observer));
  choose_weights(job, observer);
  return job;
}

}  // namespace hst
