#include "engine/axis/sweep.hpp"

#include <algorithm>

#include "engine/settings/table.hpp"

namespace hst {

double covered_radius(const Detector& detector, std::span<const Plane> planes) {
  double radius = INFINITY;
  const auto keep_within = [&](const Affine<double>& map, Index size) {
    const double swing = std::hypot(map.across, map.along);
    if (swing > 1e-6) radius = std::min(radius, std::min(map.offset, size - 1 - map.offset) / swing);
  };
  for (const Plane& plane : planes) {
    keep_within(PlaneMap::of(plane).u, detector.columns);
    keep_within(PlaneMap::of(plane).v, detector.rows);
  }
  // Where little is covered, a region with edges in it is better than none.
  return std::max(radius - 4, static_cast<double>(detector.columns) / 8);
}

SweepScorer::SweepScorer(Backend& backend, const Job& job) : backend_(backend), job_(job), scores_(job.sweep.size()) {}

void SweepScorer::add(View<const float> slices, Range planes) {
  if (!sharpness_) {
    std::vector<Plane> all;
    all.reserve(job_.slices.count);
    for (Index number = 0; number < job_.slices.count; ++number) all.push_back(job_.plane(number));
    // A region that the user chose counts whole.
    const double radius = job_.settings.region ? INFINITY : covered_radius(job_.working, all);
    sharpness_.emplace(backend_, job_.grid, 1, radius, job_.full_turn ? Gradient::squared : Gradient::absolute);
  }
  // The weight is taken out, or it would favour small tilts.
  for (Index i = 0; i < planes.size(); ++i)
    scores_[planes.begin + i] = sharpness_->scores(slices.planes({i, i + 1}))[0] /
                                std::pow(job_.plane(planes.begin + i).weight, job_.full_turn ? 2 : 1);
}

std::optional<double> SweepScorer::best(const Observer& observer) const {
  const std::string_view name = name_of(job_.settings.sweep->parameter);
  const auto [lowest, highest] = std::minmax_element(scores_.begin(), scores_.end());
  if (!(*highest > *lowest)) {
    observer.warn(concat("every ", name, " of the sweep scores the same; choose a slice and region with structure"));
    return std::nullopt;
  }
  const Index best = (job_.full_turn ? highest : lowest) - scores_.begin();
  observer.note(concat("sharpest: --", name, ' ', job_.sweep[best]));
  if (best == 0 || best + 1 == std::ssize(scores_))
    observer.warn(concat("the sharpest ", name, " is at the end of the sweep, so the true one may lie beyond it"));
  return job_.sweep[best];
}

}  // namespace hst
