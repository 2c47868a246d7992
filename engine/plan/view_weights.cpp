#include "engine/plan/view_weights.hpp"

#include <algorithm>

#include "engine/plan/make_job.hpp"

namespace hst {
namespace {

// Opposite views are the same only with an upright axis that sees both sides.
double period_of(const Settings& settings, bool full_turn) {
  return full_turn && (settings.tilt_deg != 0 || joins_half_turns(settings.half_acquisition)) ? 360 : 180;
}

void warn_of_short_arc(double arc_deg, const Detector& detector, const Observer& observer) {
  const double needed = 180 + 2 * half_fan_deg(detector);
  if (arc_deg < needed - 0.5)
    observer.warn(concat("the scan covers ", rounded_text(arc_deg, 1), " degrees, and this cone needs ",
                         rounded_text(needed, 1),
                         ", which is 180 and its fan: so short an arc leaves streaks, and values that are too low; "
                         "--method tv does better"));
}

// The projector shares each among the turns.
AngularWeights helix_weights(const Geometry& helix, const Detector& detector, const Observer& observer) {
  std::vector<double> along(helix.count());
  std::ranges::transform(helix.angles_deg(), along.begin(), [&](double angle) { return 360 * helix.turn_at(angle); });
  AngularWeights found = weights_along(along, 360 * helix.turns());
  if (detector.axis.vergence != 0)
    warn_of_short_arc(360 * helix.turns(), detector, observer);
  else if (helix.turns() < 0.49)
    found.missing_deg += 180 - 360 * helix.turns();
  return found;
}

// Parker's weights also serve a turn with one wedge missing.
AngularWeights cone_weights(const ScanInfo& scan, const Recipe& recipe, bool full_turn, Filtering& filtering,
                            const Observer& observer) {
  AngularWeights whole = angular_weights(scan.angles_deg, 360);
  if (full_turn && (whole.missing_deg == 0 || period_of(recipe.settings, true) == 360)) return whole;
  const CoveredArc arc = CoveredArc::of(scan.angles_deg);
  ShortScan& part =
      filtering.short_scan.emplace(ShortScan{recipe.chain.output().axis, arc.length_deg, scan.angles_deg});
  for (double& angle : part.along_deg) angle = arc.along(angle);
  warn_of_short_arc(arc.length_deg, recipe.chain.binned(), observer);
  return weights_along(part.along_deg, arc.length_deg);
}

}  // namespace

Filtering filtering_of(const ScanInfo& scan, const Recipe& recipe, bool full_turn, const Observer& observer) {
  const Settings& settings = recipe.settings;
  const Detector& detector = recipe.chain.output();
  Filtering filtering{recipe.filter};
  AngularWeights found = recipe.window ? helix_weights({detector, scan.angles_deg}, recipe.chain.binned(), observer)
                         : detector.axis.vergence != 0
                             ? cone_weights(scan, recipe, full_turn, filtering, observer)
                             : angular_weights(scan.angles_deg, period_of(settings, full_turn));
  if (settings.tilt_deg != 0 && !full_turn)
    observer.warn("the axis is tilted but the scan covers less than a full turn, so the volume will be distorted");
  if (found.missing_deg > 0)
    observer.warn(
        concat("a wedge of ", rounded_text(found.missing_deg, 1),
               " degrees has no projections: expect streaks, and values that are too low; --method tv does better"));
  const double voxel = voxel_length(scan, settings);
  for (double& weight : found.weights) weight /= voxel;
  filtering.weights = std::move(found.weights);
  return filtering;
}

double missing_wedge_deg(const ScanInfo& scan, const Recipe& recipe, bool full_turn) {
  return angular_weights(scan.angles_deg, period_of(recipe.settings, full_turn)).missing_deg;
}

}  // namespace hst
