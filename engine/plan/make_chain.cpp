#include "engine/plan/make_chain.hpp"

#include <algorithm>

#include "engine/plan/add_shifts.hpp"
#include "filters/stages/binning.hpp"
#include "filters/stages/cone.hpp"
#include "filters/stages/phase.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "filters/stages/upright.hpp"
#include "filters/stages/widening.hpp"
#include "filters/stages/zingers.hpp"

namespace hst {
namespace {

Detector raw_detector(const ScanInfo& scan, const Settings& settings) {
  const double center = settings.center.value();
  if (center < 0 || center > scan.columns - 1.0)
    throw UsageError(concat("--center ", center, " is off the detector, whose columns are 0 to ", scan.columns - 1));
  const Axis axis = axis_of(scan, settings);
  if (axis.vergence == 0 && sweeps(settings, AxisParameter::center_row))
    throw UsageError(
        "--sweep center-row is for a cone, so add --source-distance: in a parallel beam it only picks another slice");
  return {scan.rows, scan.columns, axis};
}

// It fills in the energy and the distance.
PhaseKernel phase_kernel(const ScanInfo& scan, const Detector& binned, Settings& settings) {
  PhaseKernel kernel;
  if (settings.unsharp) kernel = {0, settings.unsharp->amount, settings.unsharp->sigma};
  if (settings.paganin) {
    const auto energy = settings.energy_kev ? settings.energy_kev : scan.energy_kev;
    const auto distance = settings.distance_m ? settings.distance_m : scan.distance_m;
    const auto pixel = pixel_size_um(scan, settings);
    if (!energy || !distance || !pixel)
      throw UsageError(concat("--paganin needs values that ", scan.name, " does not give; add",
                              energy ? "" : " --energy KEV", distance ? "" : " --distance METRES",
                              pixel ? "" : " --pixel-size MICRONS"));
    const std::optional<double> source = settings.source_distance_m;
    const bool is_effective = !source || (scan.distance_is_effective && distance == scan.distance_m);
    const double effective = is_effective ? *distance : *distance * *source / (*distance + *source);
    kernel.length = PhaseKernel::paganin_length(*settings.paganin, *energy, effective, *pixel * settings.bin);
    if (kernel.length > std::max(binned.columns, binned.rows))
      throw UsageError(concat("--paganin ", *settings.paganin, " would blur over ", rounded_text(kernel.length, 0),
                              " pixels, more than the detector has; check --energy (", *energy, " keV), --distance (",
                              *distance, " m) and --pixel-size (", *pixel, " um)"));
    settings.energy_kev = energy;
    settings.distance_m = distance;
  }
  return kernel;
}

// It settles `auto`.
bool is_half_acquisition(const Detector& binned, bool full_turn, Settings& settings) {
  HalfAcquisition& choice = settings.half_acquisition;
  if (choice == HalfAcquisition::automatic) {
    const bool untilted = settings.tilt_deg == 0 && !sweeps(settings, AxisParameter::tilt);
    choice = untilted && full_turn && is_far_off_middle(binned.axis.center, binned.columns) ? HalfAcquisition::on
                                                                                            : HalfAcquisition::off;
  }
  return joins_half_turns(choice);
}

// Gives the columns that it adds on the left.
Index add_widening(Recipe& recipe, const Observer& observer) {
  const Detector binned = recipe.chain.binned();
  const double center = binned.axis.center, last = binned.columns - 1.0;
  // With roll, the detector's edge comes closer to the axis at one end.
  const double slant = std::abs(std::tan(radians(binned.axis.roll_deg))) *
                       std::max(binned.axis.center_row, binned.rows - 1 - binned.axis.center_row);
  const double overlap = std::min(center, last - center) - slant, reach = std::max(center, last - center);
  if (overlap <= 0)
    throw UsageError(concat("half acquisition needs the axis on the detector in every row, and --center ",
                            *recipe.settings.center, " is not"));
  const Index covered = static_cast<Index>(2 * reach) + 1;
  if (recipe.settings.half_acquisition == HalfAcquisition::on) {
    recipe.side = covered;
    observer.note(concat("half acquisition: slices are ", covered, " pixels wide"));
  } else {
    observer.note(
        concat("the two half turns are blended, for a sample that passes one edge of the view; "
               "--half-acquisition on makes the slices ",
               covered, " pixels wide, to hold all that was seen"));
  }
  // A solver takes each ray as it was measured.
  if (recipe.settings.method != MethodKind::fbp) return 0;
  if (overlap < 10)
    observer.warn(concat("the two half turns overlap by only ", rounded_text(2 * overlap + 1, 0),
                         " columns, so the middle of each slice may show a seam"));

  const auto widening = std::make_shared<Widening>(recipe.chain.output(), center < last / 2, overlap, reach);
  recipe.chain.add(widening);
  return widening->added_left();
}

// The rows that are on the real detector in every column.
TurnWindow window_of(const Recipe& recipe, bool is_turned) {
  const Detector& real = recipe.chain.binned();
  const Axis& axis = real.axis;
  const Direction roll = Direction::at(is_turned ? axis.roll_deg : 0);
  const double slant = std::abs(roll.sin) * std::max(axis.center, real.columns - 1 - axis.center);
  const auto turned = [&](double row) {
    return recipe.chain.output().axis.center_row + (row - axis.center_row) / roll.cos;
  };
  return {turned(slant), turned(real.rows - 1 - slant),
          axis.tilt_deg == 0 && !joins_half_turns(recipe.settings.half_acquisition)};
}

void add_helix(Recipe& recipe, const ScanInfo& scan, bool is_turned, const Observer& observer) {
  const Detector& detector = recipe.chain.output();
  const TurnWindow& window = recipe.window.emplace(window_of(recipe, is_turned));
  check_pitch(detector, window, recipe.settings.bin, observer);
  const Index seen = helix_depth({detector, scan.angles_deg}, window);
  recipe.depth = recipe.settings.depth.value_or(seen);
  if (recipe.depth > seen + 2)
    observer.note(concat("the helix sees the middle ", count_text(seen, "slice"),
                         " from every direction, and the others only in part"));
  if (recipe.depth > 4 * max_detector_side)
    throw UsageError(concat("--pitch gives a volume of ", seen, " slices; limit it with --depth"));
}

// The stages after which the axis is upright, sees both sides and, in plain tomography, has a row for each slice.
void add_geometry(Recipe& recipe, const ScanInfo& scan, bool full_turn, const Observer& observer) {
  Settings& settings = recipe.settings;
  const Detector binned = recipe.chain.binned();
  recipe.side = binned.columns;
  std::shared_ptr<UprightTurn> turn;
  if (!settings.sweep && (settings.roll_deg != 0 ||
                          (binned.axis.is_level() && binned.axis.pitch == 0 && !rows_are_planes(binned, recipe.depth))))
    recipe.chain.add(turn = std::make_shared<UprightTurn>(binned, recipe.depth, settings.padding == Padding::zero));
  Index added_left = 0;
  if (is_half_acquisition(binned, full_turn, settings)) {
    if (!full_turn)
      throw UsageError(concat("--half-acquisition ", settings.half_acquisition == HalfAcquisition::on ? "on" : "blend",
                              " needs a full turn, which ", scan.name, " is not"));
    added_left = add_widening(recipe, observer);
  }
  if (turn) recipe.filter.visible = turn->visible(recipe.chain.output().columns, added_left);
  if (binned.axis.pitch != 0) add_helix(recipe, scan, turn != nullptr, observer);
  if (binned.axis.vergence != 0 && settings.method == MethodKind::fbp)
    recipe.chain.add(std::make_shared<ConeWeighting>(recipe.chain.output().axis));
}

// A scanner's central ray may lie far from the middle, and no row should be lost to that.
Index rows_to_cover(const ScanInfo& scan, const Settings& settings) {
  if (settings.center_row || !scan.center_row) return scan.rows;
  return std::llround(2 * std::max(*scan.center_row, scan.rows - 1 - *scan.center_row) + 1);
}

}  // namespace

Index depth_of(Index rows, const Settings& settings) {
  const double full_depth = std::ceil(static_cast<double>(rows) / std::cos(radians(settings.tilt_deg)) - 1e-9);
  if (!settings.depth && full_depth > 4 * max_detector_side)
    throw UsageError(
        concat("--tilt ", settings.tilt_deg, " gives a volume of ", full_depth, " slices; limit it with --depth"));
  return settings.depth.value_or(static_cast<Index>(full_depth));
}

Chain make_cleaning(const ScanInfo& scan, Settings& settings, const std::shared_ptr<const FlatModel>& /*flats*/) {
  Chain chain(raw_detector(scan, settings), settings.input, settings.repair == Repair::on);
  settings.source_distance_m = source_distance_m(scan, settings);
  if (!settings.pitch) settings.pitch = scan.pitch;
  if (settings.zingers) chain.add(std::make_shared<ZingerRemoval>(*settings.zingers));
  if (settings.bin > 1) chain.add(std::make_shared<Binning>(settings.bin));
  if (settings.stripes != Stripes::none) {
    StripeTuning tuning{.snr = settings.stripe_snr, .sigma = settings.stripe_sigma};
    if (const auto& widths = settings.stripe_width) tuning = {widths->narrow, widths->wide, tuning.snr, tuning.sigma};
    chain.add(std::make_shared<StripeRemoval>(settings.stripes, chain.output().axis,
                                              settings.input == InputKind::attenuation, tuning));
  }
  if (settings.paganin || settings.unsharp)
    chain.add(std::make_shared<PhaseRetrieval>(phase_kernel(scan, chain.output(), settings)));
  chain.reach_line_integrals();
  add_shifts(chain, scan, settings);
  return chain;
}

Recipe make_chain(const ScanInfo& scan, const Settings& settings, bool full_turn, const Observer& observer,
                  const std::shared_ptr<const FlatModel>& flats) {
  Settings settled = settings;
  Chain chain = make_cleaning(scan, settled, flats);
  Recipe recipe{.settings = std::move(settled),
                .chain = std::move(chain),
                .filter = {settings.filter, settings.cutoff, settings.padding, settings.fft_layout},
                .depth = depth_of(rows_to_cover(scan, settings) / settings.bin, settings)};
  add_geometry(recipe, scan, full_turn, observer);
  return recipe;
}

}  // namespace hst
