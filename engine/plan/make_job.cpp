#include "engine/plan/make_job.hpp"

#include <algorithm>

#include "engine/plan/make_projections.hpp"
#include "engine/plan/slice_axis.hpp"
#include "engine/plan/view_weights.hpp"
#include "engine/settings/values.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

bool in_centimetres(const ScanInfo& scan, const Settings& settings) {
  const bool known = pixel_size_um(scan, settings).has_value();
  if (settings.units == Units::cm && !known)
    throw UsageError(
        concat("--units cm needs the pixel size, which ", scan.name, " does not give; add --pixel-size MICRONS"));
  return known && settings.units != Units::pixel;
}

Steps chosen_slices(const Settings& settings, Index depth) {
  const SliceChoice choice = settings.slices.value_or(SliceChoice{});
  const Index end = choice.end.value_or(depth);
  if (end > depth || choice.begin >= depth)
    throw UsageError(concat("--slices ", to_text(choice), " passes the end: the volume has ",
                            count_text(depth, "slice"), ", numbered from 0"));
  return {choice.begin, ceil_div(end - choice.begin, choice.step), choice.step};
}

// One slice, about the axis of each value.
std::vector<Plane> swept_planes(const ScanInfo& scan, const Recipe& recipe, const Steps& slices,
                                const std::vector<double>& values) {
  const Settings& settings = recipe.settings;
  if (settings.slices && slices.count > 1) throw UsageError("--sweep takes one slice: give --slices one number");
  const Index slice = settings.slices ? slices.first : recipe.depth / 2;
  const AxisParameter parameter = settings.sweep->parameter;
  std::vector<Plane> planes;
  for (const double value : values) {
    Plane& plane = planes.emplace_back(Plane{recipe.chain.output().axis, slice - (recipe.depth - 1) / 2.0});
    Axis& axis = plane.axis;
    if (parameter == AxisParameter::center)
      axis.center += binned_position(value, settings.bin) - recipe.chain.binned().axis.center;
    if (parameter == AxisParameter::tilt) axis.tilt_deg = value;
    if (parameter == AxisParameter::roll) axis.roll_deg = value;
    if (parameter == AxisParameter::source_distance)
      axis.vergence = vergence_at(value, scan, settings) * static_cast<double>(settings.bin);
    if (parameter != AxisParameter::center_row) continue;
    // The slice stays the same part of the sample.
    const double moved = binned_position(value, settings.bin) - axis.center_row;
    axis.center_row += moved;
    plane.z -= moved / Direction::at(axis.tilt_deg).cos;
  }
  return planes;
}

// Streaks grow as the views fall below pi / 2 times the columns, but noise hides them for long.
void tell_of_few_views(const ScanInfo& scan, const Recipe& recipe, const Observer& observer) {
  if (4 * scan.projections < recipe.side && !recipe.settings.sweep)
    observer.note(concat(count_text(scan.projections, "projection"), " are few for slices of ", recipe.side,
                         " pixels, so expect streaks; --method tv needs far fewer"));
}

std::optional<SliceMask> mask_of(const Recipe& recipe) {
  if (!recipe.settings.mask) return std::nullopt;
  return SliceMask{grid_of(recipe), *recipe.settings.mask * static_cast<double>(recipe.side) / 2};
}

VolumeInfo describe_volume(const Job& job, Settings settings, std::vector<double> sweep) {
  const bool in_cm = in_centimetres(job.scan, settings);
  VolumeInfo volume{job.shape(), job.type, job.slices, in_cm ? "1/cm" : "1/pixel"};
  settings.units = in_cm ? Units::cm : Units::pixel;
  settings.pixel_size_um = pixel_size_um(job.scan, settings);
  if (settings.pixel_size_um) volume.voxel_size_um = *settings.pixel_size_um * static_cast<double>(settings.bin);
  if (settings.range) volume.scale = scale_of(*settings.range, job.type);
  if (sweep.empty()) volume.slice_axis = slice_axis_of(job, settings);
  volume.sweep = std::move(sweep);
  volume.settings = std::move(settings);
  return volume;
}

VolumeJob make_solver_job(const ScanInfo& scan, Recipe recipe, const SampleLook& look, const Observer& observer) {
  const Settings& settings = recipe.settings;
  IterativeSpec spec = make_iterative_spec(scan, recipe, look, observer);
  const PairSpec& pair = spec.solver.pair;
  check_source(pair.geometry, {Grid::centred(pair.side), -pair.depth / 2.0, pair.depth / 2.0}, scan, settings);
  if (const double missing = missing_wedge_deg(scan, recipe, spec.solver.full_turn); missing > 0)
    observer.warn(concat("a wedge of ", rounded_text(missing, 1),
                         " degrees has no projections: edges that lie along it are inferred, not seen"));
  VolumeJob made{{scan, settings.flat_average, positions_in({0, scan.projections}), recipe.chain,
                  std::make_shared<Iterative>(spec), chosen_slices(settings, recipe.depth), settings.dtype}};
  made.volume = describe_volume(made.job, settings, {});
  made.full_turn = spec.solver.full_turn;
  if (settings.method == MethodKind::tv && !settings.strength)
    made.strength_search = make_strength_search(std::move(spec), recipe, look);
  return made;
}

VolumeJob make_fbp_job(const ScanInfo& scan, const Recipe& recipe, bool full_turn, const Observer& observer) {
  const Settings& settings = recipe.settings;
  tell_of_few_views(scan, recipe, observer);
  const Detector& detector = recipe.chain.output();
  Steps slices = chosen_slices(settings, recipe.depth);
  std::vector<double> sweep = settings.sweep ? sweep_values(*settings.sweep) : std::vector<double>();
  std::vector<Plane> planes =
      settings.sweep ? swept_planes(scan, recipe, slices, sweep) : centred_planes(detector.axis, recipe.depth);
  if (settings.sweep) slices = {0, std::ssize(sweep), 1};
  for (Plane& plane : planes) plane.weight = static_cast<float>(std::cos(radians(plane.axis.tilt_deg)));

  const Grid grid = grid_of(recipe);
  const Geometry geometry(detector, scan.angles_deg);
  for (const Plane& plane : planes) check_source(geometry.about(plane.axis), {grid, plane.z, plane.z}, scan, settings);
  const auto fbp = std::make_shared<Fbp>(FbpSpec{detector,
                                                 geometry,
                                                 filtering_of(scan, recipe, full_turn, observer),
                                                 {settings.projector, settings.burst},
                                                 grid,
                                                 std::move(planes),
                                                 settings.sweep.has_value(),
                                                 recipe.window});
  Job job{scan, settings.flat_average, positions_in({0, scan.projections}), recipe.chain, fbp, slices, settings.dtype};
  VolumeInfo volume = describe_volume(job, recipe.settings, std::move(sweep));
  return {std::move(job), fbp, std::move(volume), full_turn};
}

}  // namespace

double voxel_length(const ScanInfo& scan, const Settings& settings) {
  const double pixel = in_centimetres(scan, settings) ? *pixel_size_um(scan, settings) * 1e-4 : 1;
  return pixel * static_cast<double>(settings.bin);
}

Region region_of(const Recipe& recipe) {
  const Index side = recipe.side;
  const Region region = recipe.settings.region.value_or(Region{{0, side}, {0, side}});
  if (region.rows.end > side || region.columns.end > side)
    throw UsageError(concat("--region ", to_text(region), " lies outside the slice, which is ", side, " x ", side));
  return region;
}

Grid grid_of(const Recipe& recipe) {
  const Region region = region_of(recipe);
  return Grid::centred(recipe.side).part(region.rows, region.columns);
}

void check_bin(const ScanInfo& scan, const Settings& settings) {
  if (settings.bin > std::min(scan.rows, scan.columns))
    throw UsageError(concat("--bin ", settings.bin, " is more than the detector's ", scan.rows, " x ", scan.columns));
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
  check_bin(scan, settings);
}

VolumeJob make_job(ScanInfo scan, const Settings& settings, const Observer& observer, const Findings& findings,
                   std::optional<Range> window) {
  scan.angles_deg = angles_of(std::move(scan.angles_deg), pitch_of(scan, settings), settings);
  if (settings.product == Outcome::projections) return make_projections_job(scan, settings, findings.flats);
  // Stages and references know a projection by its number in the whole scan, and methods by its place in the window.
  const Range used = window.value_or(Range{0, scan.projections});
  ScanInfo seen = scan;
  seen.projections = used.size();
  seen.angles_deg.assign(scan.angles_deg.begin() + used.begin, scan.angles_deg.begin() + used.end);
  const bool full_turn = is_full_turn(seen.angles_deg);
  const Recipe recipe = make_chain(scan, settings, full_turn, observer, findings.flats);
  VolumeJob made = settings.method == MethodKind::fbp
                       ? make_fbp_job(seen, recipe, full_turn, observer)
                       : make_solver_job(seen, recipe, findings.look.value_or(SampleLook{}), observer);
  made.job.scan = std::move(scan);
  made.job.projections = positions_in(used);
  made.job.mask = mask_of(recipe);
  return made;
}

}  // namespace hst
