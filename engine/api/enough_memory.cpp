#include "engine/api/enough_memory.hpp"

#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/axis/focus_meter.hpp"
#include "engine/motion/find_shifts.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

// Larger angles reach more rows, joining the half turns widens the rows, and an axis near the edge the slices too.
std::vector<Jobs> costliest_findings(const ScanInfo& scan, const Settings& settings, Findings seen) {
  if (!seen.look) seen.look = SampleLook::of_largest();
  Settings found = with_trial_center(scan, settings);
  found.align.clear();
  if (needs_shift_search(scan, settings)) {
    // The rows that a slice needs grow with the vertical shifts.
    found.shifts = {std::vector<Shift>(scan.number_of(scan.projections - 1) + 1, {0.5, scan.rows / 2.0})};
    found.shifts->values[scan.number_of(0)].row *= -1;
  }
  const auto widen = [](double& angle, double most) {
    angle = std::copysign(std::min(std::abs(angle) + angle_reach_deg, most), angle);
  };
  if (aligns(settings, AxisParameter::tilt)) widen(found.tilt_deg, 89);
  if (aligns(settings, AxisParameter::roll)) widen(found.roll_deg, 44);
  std::vector<Jobs> findings;
  const auto add = [&] {
    try {
      findings.emplace_back(scan, found, Observer{}, seen);
    } catch (const UsageError&) {
      // No budget would help with such an axis.
    }
  };
  add();
  const double start = *found.center;
  if (!settings.center || aligns(settings, AxisParameter::center))
    for (const double center : {scan.columns / 4.0, 1.0 * settings.bin}) {
      found.center = center;
      add();
      // So near the edge, only a slight roll keeps the axis on the detector.
      const double widest_roll = std::exchange(found.roll_deg, settings.roll_deg);
      add();
      found.roll_deg = widest_roll;
    }
  if (settings.half_acquisition == HalfAcquisition::automatic && settings.tilt_deg == 0) {
    found.center = start;
    found.half_acquisition = HalfAcquisition::blend;
    add();
  }
  return findings;
}

// It holds opposite views, a sinogram and the sums of some of them, beside a pass over whole frames.
void plan_upright_search(const Job& volume, Kept kept) {
  const ScanInfo& scan = volume.scan;
  const Index rows = !volume.chain.output().axis.is_orbit()
                         ? 2 * conjugate_search_rows
                         : std::clamp<Index>(8 * scan.rows, 512, 2048) + std::min<Index>(scan.projections, 4096);
  kept.machine = kept.machine.less(
      {.host = rows * scan.columns * bytes_of<float> + std::max<Index>(kept.machine.host_bytes / 8, 0)});
  plan_passes(search_job(volume, 1, volume.projections, {0, scan.rows}), kept);
}

}  // namespace

void check_for_any_axis(const Jobs& trial, const Machine& machine) {
  const ScanInfo& scan = trial.main.job.scan;
  const Settings& settings = trial.asked;
  const Job whole = search_trial(scan, settings, trial.findings);
  const bool searches = needs_search(scan, settings);
  const bool tilted =
      pitch_of(scan, settings) == 0 &&
      (settings.tilt_deg != 0 || aligns(settings, AxisParameter::tilt) || sweeps(settings, AxisParameter::tilt));
  std::vector<Jobs> findings = costliest_findings(scan, settings, trial.findings);
  for (Jobs& jobs : findings) jobs.searches = trial.searches;
  const auto plan_all = [&](const Machine& tried) {
    Kept kept = trial.plan_or_fail(tried).kept;
    kept.machine.devices = 1;
    if (needs_shift_search(scan, settings) && pitch_of(scan, settings) == 0)
      kept.machine = kept.machine.less(plan_least_match(whole, settings, kept));
    if (searches) tilted ? FocusMeter::plan_largest(whole, kept) : plan_upright_search(whole, kept);
    for (const Jobs& jobs : findings) jobs.plan_or_fail(tried);
  };
  if (const MethodTraits traits = trial.main.job.method->traits(); traits.iterations > 0)
    return check_budgets(machine,
                         concat(scan.name, ": the state of --method ", name_of(settings.method),
                                traits.planes_are_rows ? " for one slice" : " for the whole volume"),
                         traits.planes_are_rows ? "ask for less with --bin or --projections"
                                                : "ask for less with --bin, --depth or --projections",
                         plan_all);
  check_budgets(
      machine, concat(scan.name, searches ? ": finding the axis and making one slice" : ": one slice"),
      searches ? "give the axis, or ask for less with --bin" : "ask for less with --bin, --region or --slices",
      plan_all);
}

}  // namespace hst
