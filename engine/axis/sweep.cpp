#include "engine/axis/sweep.hpp"

#include <algorithm>

#include "engine/settings/table.hpp"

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
      name_(name_of(sweep.volume.settings->sweep->parameter)),
      values_(sweep.volume.sweep),
      scores_(values_.size()),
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

std::optional<double> SweepScorer::best(const Observer& observer) const {
  const auto [lowest, highest] = std::minmax_element(scores_.begin(), scores_.end());
  if (!(*highest > *lowest)) {
    observer.warn(concat("every ", name_, " of the sweep scores the same; choose a slice and region with structure"));
    return std::nullopt;
  }
  const Index best = (full_turn_ ? highest : lowest) - scores_.begin();
  observer.note(concat("sharpest: --", name_, ' ', values_[best]));
  if (best == 0 || best + 1 == std::ssize(scores_))
    observer.warn(concat("the sharpest ", name_, " is at the end of the sweep, so the true one may lie beyond it"));
  return values_[best];
}

}  // namespace hst
