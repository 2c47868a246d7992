// One reconstruction, step by step: alone, or as one of several processes that make a volume together.
#pragma once

#include "engine/api/jobs.hpp"
#include "engine/devices/budgets.hpp"
#include "engine/run/scan_session.hpp"
#include "hst/report.hpp"

namespace hst {

// Call complete(); or else begin the sink with volume(), and call make() and finish().
class Reconstruction {
 public:
  enum class Use { once, revised };

  // Plans, and finds the axis, the range and the tolerance where the settings lack them. A job that cannot fit is
  // refused before anything is read.
  Reconstruction(std::span<Backend* const> devices, const Budgets& budgets, const Source& source,
                 const Settings& settings, const Observer& observer, Use use = Use::once);

  // One that is to be revised has only looked at the frames and averaged the flats, and needs this before all else. It
  // then serves for these settings, until the next call. A failure leaves it fit for that.
  void revise(const Settings& settings);
  // Whether one that was made for the first settings can be revised for the second.
  static bool sees_frames_alike(const Settings& first, const Settings& second);

  // Makes the slices that the sink lacks.
  Report complete(Sink& sink);

  const VolumeInfo& volume() const { return jobs_.main.volume; }

  // Writes just these slices. `meanwhile` is called on this thread many times a second, with the progress, in which
  // the other slices count as done. An exception from it ends the work.
  using Meanwhile = std::function<void(Index done, Index total)>;
  PassCounts make(Sink& sink, const SliceSet& slices, const Meanwhile& meanwhile);

  // Once every slice is written, with the counts of all who wrote them.
  Report finish(Sink& sink, const PassCounts& counts);

  // Whether the slices are made together, so that sharing them out would only repeat the work.
  bool is_indivisible() const { return jobs_.asked.sweep || jobs_.main.job.method->traits().needs_one_device; }

  const Footprint& planned_peak() const { return session_.planned_peak(); }

 private:
  Jobs first_jobs(const Settings& settings) const;
  void settle();
  Settings search(const FrameSurvey& survey, Settings settings, Findings& findings, Index stored_projections);
  double find_strength();
  void measure_values();
  Job job_of(Index part);
  PassCounts make_parts(Sink& sink, const SliceSet& slices, const Observer& watcher);

  Stopwatch whole_, watch_;
  StageTimes times_;
  std::vector<std::string> warnings_;
  const Observer observer_;
  std::vector<Backend*> devices_;
  const ScanInfo& stored_;
  Use use_;
  const FrameSurvey* survey_ = nullptr;
  Jobs jobs_;
  Machine machine_;
  RunPlan plan_;
  ScanSession session_;
  std::vector<double> part_residuals_;
};

}  // namespace hst
