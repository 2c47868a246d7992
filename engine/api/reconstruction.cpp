#include "engine/api/reconstruction.hpp"

#include <algorithm>

#include "engine/api/enough_memory.hpp"
#include "engine/axis/check_beam.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/plan/add_shifts.hpp"
#include "engine/settings/table.hpp"
#include "engine/tune/flat_fit.hpp"
#include "engine/tune/hardening_search.hpp"
#include "engine/tune/interior.hpp"

namespace hst {
namespace {

std::vector<Backend*> checked(std::span<Backend* const> devices) {
  if (devices.empty()) throw UsageError("a reconstruction needs a device");
  for (const Backend* device : devices) {
    if (device->device().is_gpu != devices.front()->device().is_gpu)
      throw UsageError("the CPU and a GPU cannot share a reconstruction");
    if (std::count(devices.begin(), devices.end(), device) > 1)
      throw UsageError("a back end serves one thread; to list a device twice, open it twice");
  }
  return {devices.begin(), devices.end()};
}

VolumeJob trial_job(const ScanInfo& scan, const Settings& settings, const Observer& observer,
                    const Findings& findings) {
  validate(settings);
  check_scan(scan, settings);
  Settings trial = with_trial_center(scan, settings);
  // A half acquisition is wider than the detector, but by how much only its centre tells.
  if (needs_axis_search(settings)) trial.region.reset();
  return make_job(scan, trial, observer, findings);
}

Settings with_stated_input(const ScanInfo& scan, Settings settings) {
  if (settings.input == InputKind::counts && scan.flats.empty()) settings.input = scan.input.value_or(settings.input);
  return settings;
}

bool finds_hardening(const Settings& settings) { return settings.hardening && settings.hardening->automatic; }

// Whether `auto` leaves the choice to what the sample does.
bool may_blend(const ScanInfo& scan, const Settings& settings) {
  if (settings.half_acquisition != HalfAcquisition::automatic || settings.tilt_deg != 0 || settings.sweep) return false;
  const Index columns = scan.columns / settings.bin;
  const double center = binned_position(*settings.center, settings.bin);
  return std::abs(center - (columns - 1) / 2.0) >= 1 && !is_far_off_middle(center, columns) &&
         is_full_turn(scan.angles_deg);
}

// A helix would lose slices by it, and may have too large a pitch.
void blend_half_turns(Settings& settings, const Observer& observer) {
  if (settings.pitch.value_or(0) == 0)
    settings.half_acquisition = HalfAcquisition::blend;
  else
    observer.warn("the sample passes one edge of the view, which leaves a ring; add --half-acquisition blend");
}

void judge_counts(const Settings& settings, const PassCounts& counts, Index slices, const Observer& observer) {
  if (counts.replaced_values > 0)
    observer.warn(concat(
        count_text(counts.replaced_values, "projection value"), " replaced: not finite",
        settings.input == InputKind::counts && settings.repair == Repair::on ? ", marked as bad, without a count" : "",
        settings.input == InputKind::attenuation ? "" : ", or with a transmission outside 1e-6 to 10"));
  // A wall is in many slices, and stripes mirror each other by chance in a few.
  if (counts.harmed_places > slices / 20)
    observer.warn(
        concat("the ring removal has taken much that looks like sample, such as a wall about the axis; compare with "
               "--stripes none",
               settings.stripes == Stripes::vo ? "" : " or vo"));
  if (counts.clipped_values > 0)
    observer.warn(concat(count_text(counts.clipped_values, "voxel"), " clipped to the range of ",
                         name_of(settings.dtype), is_integer(settings.dtype) ? "; --range sets it" : ""));
}

void judge_solve(const std::vector<double>& residuals, const PassCounts& counts, const SampleLook& look,
                 const Observer& observer) {
  if (counts.iterations_kept > 0) observer.note(concat("a solve went on from iteration ", counts.iterations_kept));
  if (residuals.size() <= 10) return;
  // Slices of mere air or noise cannot be explained, and need not be.
  const Convergence& solved = counts.convergence;
  const double unexplained = std::sqrt(solved.misfits.back() / solved.pixels);
  if (residuals.back() > 0.25 && unexplained > 0.01 + 3 * look.noise / look.peak)
    observer.warn(concat("the volume leaves ", rounded_text(100 * residuals.back(), 0),
                         " % of the projections unexplained; check the axis, that --depth holds the whole sample, "
                         "--positive and --strength"));
}

}  // namespace

Jobs::Jobs(const ScanInfo& scan, const Settings& settings, const Observer& observer, Findings found)
    : asked(settings),
      searches(needs_search(scan, settings) || settings.dynamic_flats || finds_hardening(settings)),
      main(trial_job(scan, settings, observer, found)),
      findings(std::move(found)) {
  if (main.strength_search) {
    strength = main.job;
    strength->method = main.strength_search;
    strength->slices = {0, main.job.chain.output().rows, 1};
    strength->type = SampleType::float32;
    strength->has_sink = false;
  }
  if (is_integer(settings.dtype) && !settings.range) {
    range = main.job;
    range->inspector = range_meter = std::make_shared<RangeMeter>(main.job.slices);
    range->slices = range_meter->slices();
    range->type = SampleType::float32;
    range->has_sink = false;
  }
  if (settings.sweep) main.job.inspector = scorer = std::make_shared<SweepScorer>(main);
}

Jobs Jobs::of_stored(const ScanInfo& scan, const Settings& given, const Observer& observer) {
  const Settings settings = with_stated_input(scan, given);
  validate(settings);
  check_scan(scan, settings);
  check_shifts(scan, settings);
  return {chosen_part(scan, settings), settings, observer};
}

RunPlan Jobs::plan(const Machine& machine) const {
  RunPlan plan = naming_enough(*this, machine, [&] { return plan_run(main.job, range, searches, machine, strength); });
  plan.finds_axis = needs_axis_search(asked);
  return plan;
}

Reconstruction::Reconstruction(std::span<Backend* const> devices, const Budgets& budgets, const Source& source,
                               const Settings& settings, const Observer& observer)
    : observer_(collecting_warnings(observer, warnings_)),
      devices_(checked(devices)),
      // What is said of the geometry waits until the frames and the axis are known.
      jobs_(Jobs::of_stored(source.info(), settings)),
      machine_(machine_of(devices, budgets)),
      plan_(jobs_.plan(machine_)),
      session_(devices_, source, plan_.kept, observer_) {
  times_.add("set up", watch_.lap());
  const FrameSurvey& survey = session_.survey(jobs_.asked);
  Settings settled = jobs_.asked;
  settled.normalize = survey.normalize();
  times_.add("check the frames", watch_.lap());
  const bool searches = jobs_.searches || jobs_.strength;
  Findings findings;
  const auto trial = [&] { return Jobs(session_.scan(), settled, {}, findings).main.job; };
  if (settled.dynamic_flats) {
    findings.flats = naming_enough(jobs_, machine_, [&] { return fit_flats(session_, trial(), settled); });
    times_.add("fit the flats", watch_.lap());
  }
  if (needs_search(source.info(), settled)) {
    settled = naming_enough(jobs_, machine_, [&] { return find_axis(session_, trial(), settled); });
    times_.add("find the axis", watch_.lap());
  }
  check_beam(survey, settled, observer_);
  if (may_blend(session_.scan(), settled) && survey.passes_near_edge(*settled.center))
    blend_half_turns(settled, observer_);
  tell_of_wide_sample(survey, settled, observer_);
  if (finds_hardening(settled)) {
    settled.hardening = naming_enough(jobs_, machine_, [&] { return find_hardening(session_, settled, findings); });
    times_.add("find the hardening", watch_.lap());
  }
  check_hardening(survey, settled, observer_);
  if (settings.method != MethodKind::fbp) findings.look = survey.look();
  const auto plan_anew = [&](const Observer& listener) {
    jobs_ = Jobs(session_.scan(), settled, listener, findings);
    jobs_.searches = searches;  // The session keeps what it did for any search.
    plan_ = jobs_.plan(machine_);
  };
  plan_anew(observer_);
  if (devices_.size() > 1 && jobs_.main.job.method->traits().needs_one_device)
    observer_.note(concat("this volume is solved whole, so ", devices_.front()->device().name(), " works alone"));
  if (plan_.strength) {
    settled.strength = find_strength();
    plan_anew({});
  }
  if (plan_.range) {
    session_.run_aside(*plan_.range);
    VolumeInfo& volume = jobs_.main.volume;
    volume.scale = scale_of(volume.settings->range.emplace(jobs_.range_meter->range()), volume.type);
    times_.add("find the range", watch_.lap());
  }
}

double Reconstruction::find_strength() {
  const StrengthSearch& search = *jobs_.main.strength_search;
  StageTimes ignored;
  const auto nothing_done = [&](Index /*done*/, Index /*total*/) { observer_.progress(0, volume().shape.planes); };
  session_.run(*plan_.strength, nullptr, {}, search.rows(),
               {{}, nothing_done, observer_.should_stop, observer_.on_iteration}, ignored);
  observer_.note(concat("strength found: --strength ", search.strength()));
  times_.add("find the strength", watch_.lap());
  return search.strength();
}

Report Reconstruction::complete(Sink& sink) {
  sink.begin(volume());
  // The scores of a sweep need every slice.
  const auto is_wanted = [&](Index slice) { return jobs_.scorer || !sink.has({slice, slice + 1}); };
  return finish(sink, make(sink, SliceSet::where(jobs_.main.job.planes(), is_wanted), observer_.on_progress));
}

PassCounts Reconstruction::make(Sink& sink, const SliceSet& slices, const Meanwhile& meanwhile) {
  times_.add("set up", watch_.lap());
  const Observer watcher{
      .on_progress = meanwhile, .should_stop = observer_.should_stop, .on_iteration = observer_.on_iteration};
  return session_.run(plan_.volume, &sink, volume().scale.value_or(IntegerScale{}), slices, watcher, times_);
}

Report Reconstruction::finish(Sink& sink, const PassCounts& counts) {
  const Settings& settings = *volume().settings;
  const Pass& last = plan_.volume.last;
  Report report{.device = joined_names(std::span(devices_).first(last.devices)),
                .device_name = machine_.device.model,
                .projector = last.plan.approach.projector.value_or(BackprojectorSpec{}).projector,
                .center = *settings.center,
                .tilt_deg = settings.tilt_deg,
                .roll_deg = settings.roll_deg,
                .volume = volume(),
                .residuals = counts.convergence.residuals(),
                .strength = settings.strength,
                .source_distance_m = settings.source_distance_m,
                .pitch = settings.pitch.value_or(0),
                .reversed = settings.rotation == Rotation::reverse,
                .shifts = settings.shifts.value_or(Shifts{}).values};
  if (const auto& look = jobs_.findings.look) judge_solve(report.residuals, counts, *look, observer_);
  judge_counts(settings, counts, volume().shape.planes, observer_);
  if (jobs_.scorer) {
    report.scores = jobs_.scorer->scores();
    report.best = jobs_.scorer->best(observer_);
  }

  watch_.lap();
  observer_.throw_if_stopped();
  sink.finish();
  times_.add("finish the output", watch_.lap());
  times_.add("total", whole_.lap());
  report.warnings = warnings_;
  report.seconds = times_.list();
  return report;
}

}  // namespace hst
