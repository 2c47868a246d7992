// A result that is made of several jobs, one after another: the volumes of a time series, or the slices of a sweep.
#pragma once

#include "engine/plan/make_job.hpp"

namespace hst {

// Filtered backprojection makes all slices of a sweep of the axis in one job.
inline bool is_made_of_parts(const Settings& settings) {
  return settings.series || (settings.sweep && !(sweeps_axis(settings) && settings.method == MethodKind::fbp));
}

// One of its own values.
double middle_value(const Sweep& sweep);

// Any other result has one part.
class Parts {
 public:
  // The settings must have a centre. The observer hears of the leading part's geometry.
  Parts(ScanInfo scan, Settings settings, Findings findings, const Observer& observer);

  Index count() const { return count_; }
  // The part that stands for all. Its `volume` describes the whole result.
  const VolumeJob& leading() const { return leading_; }
  // Of the whole result.
  Range planes_of(Index part) const {
    return Range{0, leading_.job.slices.count}.shifted(part * leading_.job.slices.count);
  }
  Settings settings_of(Index part) const;
  VolumeJob job(Index part) const { return job(part, findings_); }
  VolumeJob job(Index part, const Findings& findings, const Observer& observer = {}) const;

  // Up to so many, evenly spread, with the first and the last.
  std::vector<Index> some(Index most) const;
  // Those that may need the most memory.
  std::vector<Index> largest() const;

  // One job for a whole series, which reads and filters each projection once. Empty if the method cannot do that.
  std::optional<Job> joint_job() const;

 private:
  Range window_of(Index part) const;
  void check_windows(const Observer& observer) const;

  ScanInfo scan_;
  Settings settings_;
  Findings findings_;
  std::vector<double> swept_;
  Index count_;
  VolumeJob leading_;
};

}  // namespace hst
