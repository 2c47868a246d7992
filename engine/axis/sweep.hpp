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

// Warns if it is not to be trusted. Empty if the scores are all the same.
std::optional<double> best_of_sweep(const Sweep& sweep, const std::vector<double>& scores, bool is_highest,
                                    const Observer& observer);

class SweepScorer final : public Inspector {
 public:
  explicit SweepScorer(const VolumeJob& sweep);

  Look bind(const Shape& largest, Arena& arena) override;

  const std::vector<double>& scores() const { return scores_; }
  std::optional<double> best(const Observer& observer) const {
    return best_of_sweep(sweep_, scores_, full_turn_, observer);
  }

 private:
  std::shared_ptr<const Fbp> fbp_;
  Sweep sweep_;
  std::vector<double> scores_;
  bool full_turn_;
  double radius_;
};

}  // namespace hst
