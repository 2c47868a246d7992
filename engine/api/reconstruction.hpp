// One reconstruction, step by step: alone, or as one of several processes that make a volume together.
#pragma once

#include "engine/axis/sweep.hpp"
#include "engine/devices/budgets.hpp"
#include "engine/run/range_meter.hpp"
#include "engine/run/scan_session.hpp"
#include "hst/report.hpp"

namespace hst {

// The jobs of a reconstruction, as far as its settings tell them.
struct Jobs {
  // Makes every check that needs neither a device nor a frame. Without a centre, it takes a trial one.
  Jobs(const ScanInfo& scan, const Settings& settings, const Observer& observer = {}, Findings found = {});
  // Likewise for a scan as it is stored, of which the settings may take only some projections.
  static Jobs of_stored(const ScanInfo& scan, const Settings& settings, const Observer& observer = {});

  // A refusal names budgets that are enough.
  RunPlan plan(const Machine& machine) const;

  Settings asked;
  bool searches;  // For anything, before the volume.
  VolumeJob main;
  std::shared_ptr<SweepScorer> scorer;
  std::shared_ptr<RangeMeter> range_meter;
  std::optional<Job> range;     // For an integer volume that was given none.
  std::optional<Job> strength;  // Likewise for total variation.
  Findings findings;
};

// Call complete(); or else begin the sink with volume(), and call make() and finish().
class Reconstruction {
 public:
  // Plans, and finds the axis and the range where the settings lack them. A job that cannot fit is refused before
  // anything is read.
  Reconstruction(std::span<Backend* const> devices, const Budgets& budgets, const Source& source,
                 const Settings& settings, const Observer& observer);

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
  bool is_indivisible() const { return jobs_.scorer || jobs_.main.job.method->traits().needs_one_device; }

  const Footprint& planned_peak() const { return session_.planned_peak(); }

 private:
  double find_strength();

  Stopwatch whole_, watch_;
  StageTimes times_;
  std::vector<std::string> warnings_;
  const Observer observer_;
  std::vector<Backend*> devices_;
  Jobs jobs_;
  Machine machine_;
  RunPlan plan_;
  ScanSession session_;
};

}  // namespace hst
