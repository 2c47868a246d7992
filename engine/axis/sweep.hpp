// Scoring the slices of a sweep, and naming the best.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/plan/job.hpp"
#include "filters/axis/sharpness.hpp"

namespace hst {

// The radius around the axis that every view of all these planes covers, less the blur's reach. Edges of the covered
// region move with the axis, and would pass for detail.
double covered_radius(const Detector& detector, std::span<const Plane> planes);

class SweepScorer {
 public:
  SweepScorer(Backend& backend, const Job& job);

  void add(View<const float> slices, Range planes);

  const std::vector<double>& scores() const { return scores_; }
  // Warns if it is not to be trusted. Empty if the region holds nothing to score.
  std::optional<double> best(const Observer& observer) const;

 private:
  Backend& backend_;
  const Job& job_;
  std::optional<Sharpness> sharpness_;
  std::vector<double> scores_;
};

}  // namespace hst
