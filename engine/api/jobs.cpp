#include "engine/api/jobs.hpp"

#include "engine/api/enough_memory.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/motion/find_shifts.hpp"
#include "engine/plan/add_shifts.hpp"
#include "engine/plan/planner.hpp"
#include "engine/plan/time_windows.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

Settings trial_settings(const ScanInfo& scan, const Settings& settings) {
  validate(settings);
  check_scan(scan, settings);
  Settings trial = with_trial_center(scan, settings);
  // A half acquisition is wider than the detector, but by how much only its centre tells.
  if (needs_axis_search(settings)) trial.region.reset();
  return trial;
}

// Where it cuts the volumes, it would decode tall blocks for each slab. Only a pass for each volume can avoid that.
bool serves_as_joint(const Job& joint, const Kept& kept) {
  const std::optional<Plan> plan = try_plan(joint, kept.machine, kept.reference_rows);
  return plan && (plan->slab_planes == joint.first_volume().size() ||
                  (joint.method->traits().volumes_overlap && (kept.cached_rows > 0 || !has_tall_blocks(joint.scan))));
}

}  // namespace

Jobs::Jobs(const ScanInfo& scan, const Settings& settings, const Observer& observer, Findings found)
    : asked(settings),
      findings(std::move(found)),
      searches(needs_search(scan, settings) || needs_shift_search(scan, settings) || settings.dynamic_flats ||
               finds_hardening(settings) || is_made_of_parts(settings)),
      parts(scan, trial_settings(scan, settings), findings, observer),
      main(parts.leading()) {
  if (main.strength_search) {
    strength = main.job;
    strength->method = main.strength_search;
    strength->slices = {0, main.job.chain.output().rows, 1};
    strength->type = SampleType::float32;
    strength->has_sink = false;
    strength->mask.reset();
  }
  main.job.delivery = Delivery::expected_for(main.volume);
  if (settings.compress) main.volume.tolerance = settings.compress->tolerance;
  if (const bool lacks_range = is_integer(settings.dtype) && !settings.range; lacks_range || finds_tolerance(settings))
    value_meter = std::make_shared<ValueMeter>(main.job.slices, lacks_range);
  if (settings.sweep && !is_made_of_parts(settings)) main.job.inspector = scorer = std::make_shared<SweepScorer>(main);
}

Jobs Jobs::of_stored(const ScanInfo& scan, const Settings& given, const Observer& observer) {
  Settings settings = given;
  if (settings.input == InputKind::counts && scan.flats.empty()) settings.input = scan.input.value_or(settings.input);
  validate(settings);
  if (settings.stitch) throw UsageError("--stitch needs two scans or more");
  check_scan(scan, settings);
  check_shifts(scan, settings);
  const ScanInfo chosen = chosen_part(scan, settings);
  Findings findings;
  if (settings.series) findings.windows = std::make_shared<SeriesWindows>(windows_of(scan, settings));
  return {chosen, settings, observer, findings};
}

Job Jobs::delivered(Job job) const {
  job.delivery = main.job.delivery;
  return job;
}

Job Jobs::for_values(Job job) const {
  job.inspector = value_meter;
  // The middle of a helix is another slice for each pitch.
  if (job.slices.count > 1) job.slices = value_meter->slices();
  job.type = SampleType::float32;
  job.has_sink = false;
  job.delivery = {};
  return job;
}

RunPlan Jobs::plan_or_fail(const Machine& machine) const {
  const std::optional range = value_meter ? std::optional(for_values(main.job)) : std::nullopt;
  RunPlan plan = plan_run(main.job, range, searches, machine, strength);
  plan.finds_axis = needs_axis_search(asked);
  plan.finds_noise_alone = value_meter && !value_meter->is_for_range();
  plan.parts = parts.count();
  if (parts.count() == 1) return plan;
  for (const Index part : parts.largest()) plan_passes(delivered(parts.job(part).job), plan.kept);
  std::optional<Job> joint = parts.joint_job();
  if (joint) joint = delivered(std::move(*joint));
  if (joint && serves_as_joint(*joint, plan.kept)) {
    plan.volume = plan_passes(*joint, plan.kept);
    plan.parts = 1;
  }
  return plan;
}

RunPlan Jobs::plan(const Machine& machine) const {
  return naming_enough(*this, machine, [&] { return plan_or_fail(machine); });
}

}  // namespace hst
