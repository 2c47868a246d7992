// Scoring the slices of a sweep, and naming the best.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/plan/make_job.hpp"
#include "filters/axis/sharpness.hpp"

namespace hst {

// The radius around the axis that every view of all these planes covers, less the blur's reach. Edges of the covered
// region move with the axis, and would pass for detail.
double covered_radius(const Detector& detector, std::span<const Plane> planes);

class SweepScorer final : public Inspector {
 public:
  explicit SweepScorer(const VolumeJob& sweep);

  Look bind(const Shape& largest, Arena& arena) override;

  const std::vector<double>& scores() const { return scores_; }
  // Warns if it is not to be trusted. Empty if the region holds nothing to score.
  std::optional<double> best(const Observer& observer) const;

 private:
  std::shared_ptr<const Fbp> fbp_;
  std::string_view name_;
  std::vector<double> values_, scores_;
  bool full_turn_;
  double radius_;
};

}  // namespace hst
