// The jobs of a reconstruction, as far as its settings and findings tell them.
#pragma once

#include "engine/axis/sweep.hpp"
#include "engine/plan/parts.hpp"
#include "engine/plan/passes.hpp"
#include "engine/run/value_meter.hpp"

namespace hst {

struct Jobs {
  // Makes every check that needs neither a device nor a frame. Without a centre, it takes a trial one.
  Jobs(const ScanInfo& scan, const Settings& settings, const Observer& observer = {}, Findings found = {});
  // Likewise for a scan as it is stored, of which the settings may take only some projections.
  static Jobs of_stored(const ScanInfo& scan, const Settings& settings, const Observer& observer = {});

  // Its volume is that of the joint job if that serves, and else of the leading part. A refusal names budgets that are
  // enough.
  RunPlan plan(const Machine& machine) const;
  // It throws a Shortage.
  RunPlan plan_or_fail(const Machine& machine) const;

  // A part's job, for the output of the whole.
  Job delivered(Job job) const;
  // The same for a look at its values.
  Job for_values(Job job) const;

  Settings asked;
  Findings findings;
  bool searches;  // For anything, before the volume.
  Parts parts;
  VolumeJob main;  // The leading part.
  std::shared_ptr<SweepScorer> scorer;
  std::shared_ptr<ValueMeter> value_meter;  // For an integer volume that was given no range, and for its noise.
  std::optional<Job> strength;              // For total variation that was given none.
};

inline bool finds_tolerance(const Settings& settings) { return settings.compress && settings.compress->below_noise; }
inline bool finds_hardening(const Settings& settings) { return settings.hardening && settings.hardening->automatic; }

}  // namespace hst
