#include "engine/axis/sweep.hpp"

#include <algorithm>

#include "engine/settings/table.hpp"
#include "engine/settings/values.hpp"

namespace hst {

double covered_radius(const Detector& detector, std::span<const Plane> planes) {
  double radius = INFINITY, vergence = 0;
  const auto keep_within = [&](const Affine<double>& map, Index size) {
    const double swing = std::hypot(map.across, map.along);
    if (swing > 1e-6) radius = std::min(radius, std::min(map.offset, size - 1 - map.offset) / swing);
  };
  for (const Plane& plane : planes) {
    keep_within(PlaneMap::of(plane).u, detector.columns);
    if (plane.axis.pitch == 0) keep_within(PlaneMap::of(plane).v, detector.rows);
    vergence = std::max(vergence, plane.axis.vergence);
  }
  radius /= std::hypot(1, radius * vergence);
  // Where little is covered, a region with edges in it is better than none.
  return std::max(radius - 4, static_cast<double>(detector.columns) / 8);
}

SweepScorer::SweepScorer(const VolumeJob& sweep)
    : fbp_(sweep.fbp),
      sweep_(*sweep.volume.settings->sweep),
      scores_(sweep.volume.sweep.size()),
      full_turn_(sweep.full_turn),
      // A region that the user chose counts whole.
      radius_(sweep.volume.settings->region ? INFINITY : covered_radius(fbp_->spec().detector, fbp_->spec().planes)) {}

Inspector::Look SweepScorer::bind(const Shape& /*largest*/, Arena& arena) {
  const Sharpness sharpness(arena, fbp_->spec().grid, 1, radius_, full_turn_ ? Gradient::squared : Gradient::absolute);
  return [this, sharpness](View<const float> slices, Range planes) {
    // The weight is taken out, or it would favour small tilts.
    for (Index i = 0; i < planes.size(); ++i)
      scores_[planes.begin + i] = sharpness.scores(slices.planes({i, i + 1}))[0] /
                                  std::pow(fbp_->spec().planes[planes.begin + i].weight, full_turn_ ? 2 : 1);
  };
}

std::optional<double> best_of_sweep(const Sweep& sweep, const std::vector<double>& scores, bool is_highest,
                                    const Observer& observer) {
  const std::string_view name = name_of(sweep);
  const auto [lowest, highest] = std::minmax_element(scores.begin(), scores.end());
  if (!(*highest > *lowest)) {
    observer.warn(concat("every ", name, " of the sweep scores the same; choose a slice and region with structure"));
    return std::nullopt;
  }
  const Index best = (is_highest ? highest : lowest) - scores.begin();
  const double value = sweep_values(sweep)[best];
  observer.note(concat("sharpest: --", name, ' ', value));
  if (best == 0 || best + 1 == std::ssize(scores))
    observer.warn(concat("the sharpest ", name, " is at the end of the sweep, so the true one may lie beyond it"));
  return value;
}

}  // namespace hst
