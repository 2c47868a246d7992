#include "engine/plan/make_chain.hpp"

#include <algorithm>

#include "engine/plan/add_lens.hpp"
#include "filters/stages/cone.hpp"
#include "filters/stages/upright.hpp"
#include "filters/stages/widening.hpp"

namespace hst {
namespace {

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

Cylinder cylinder_of(const Recipe& recipe) {
  const auto bin = static_cast<double>(recipe.settings.bin);
  const double diameter = *recipe.settings.sample_diameter;
  const Axis& axis = recipe.chain.output().axis;
  const Cylinder cylinder{axis.center, diameter / 2 / bin, axis.vergence};
  if (cylinder.radius * axis.vergence > 0.99)
    throw UsageError(concat("--sample-diameter ", diameter, " would reach the source, which is ",
                            rounded_text(bin / axis.vergence, 0), " pixels from the axis; it is in raw pixels"));
  const Detector& binned = recipe.chain.binned();
  const double left = binned.axis.center, right = static_cast<double>(binned.columns - 1) - left;
  const double edge =
      0.5 + (joins_half_turns(recipe.settings.half_acquisition) ? std::max(left, right) : std::min(left, right));
  if (cylinder.shadow() < edge)
    throw UsageError(concat("--sample-diameter ", diameter, " lies within the view, which is ",
                            rounded_text(2 * bin * edge / std::hypot(1, edge * axis.vergence), 0),
                            " raw pixels across; it is for a wider sample, so give that in pixels or leave it out"));
  return cylinder;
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

Recipe make_chain(const ScanInfo& scan, const Settings& settings, bool full_turn, const Observer& observer,
                  const std::shared_ptr<const FlatModel>& flats) {
  Settings settled = settings;
  Chain chain = make_cleaning(scan, settled, flats);
  Recipe recipe{.settings = std::move(settled),
                .chain = std::move(chain),
                .filter = {settings.filter, settings.cutoff, settings.padding, settings.fft_layout},
                .depth = depth_of(rows_to_cover(scan, settings) / settings.bin, settings)};
  warn_of_far_lens(scan, settings, observer);
  add_geometry(recipe, scan, full_turn, observer);
  if (settings.sample_diameter) recipe.filter.cylinder = cylinder_of(recipe);
  return recipe;
}

}  // namespace hst
