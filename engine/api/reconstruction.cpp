#include "engine/api/reconstruction.hpp"

#include <algorithm>

#include "engine/api/enough_memory.hpp"
#include "engine/api/judge.hpp"
#include "engine/axis/check_beam.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/motion/changing_sample.hpp"
#include "engine/motion/find_shifts.hpp"
#include "engine/run/part_sink.hpp"
#include "engine/settings/table.hpp"
#include "engine/settings/values.hpp"
#include "engine/tune/flat_fit.hpp"
#include "engine/tune/hardening_search.hpp"
#include "engine/tune/interior.hpp"
#include "filters/base/ranges.hpp"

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

// Whether `auto` leaves the choice to what the sample does.
bool may_blend(const ScanInfo& scan, const Settings& settings) {
  if (settings.half_acquisition != HalfAcquisition::automatic || settings.tilt_deg != 0 || sweeps_axis(settings))
    return false;
  const Index columns = scan.columns / settings.bin;
  const double center = binned_position(*settings.center, settings.bin);
  return std::abs(center - (columns - 1) / 2.0) >= 1 && !is_far_off_middle(center, columns) &&
         is_full_turn(scan.angles_deg) && (!settings.series || settings.series->window_deg >= 360);
}

// A helix would lose slices by it, and may have too large a pitch.
void blend_half_turns(Settings& settings, const Observer& observer) {
  if (settings.pitch.value_or(0) == 0)
    settings.half_acquisition = HalfAcquisition::blend;
  else
    observer.warn("the sample passes one edge of the view, which leaves a ring; add --half-acquisition blend");
}

// The raw rows of all slices of a sweep, if they fit beside its passes.
std::optional<Range> rows_to_keep(const Jobs& jobs, const Kept& kept) {
  if (!jobs.asked.sweep || kept.cached_rows > 0) return std::nullopt;
  std::vector<Job> largest;
  for (const Index part : jobs.parts.largest()) largest.push_back(jobs.delivered(jobs.parts.job(part).job));
  const Range rows = span_of(largest.front().raw_rows(), largest.back().raw_rows());
  const Footprint cache = ScanSession::KeptRows::footprint(largest.front().scan, rows);
  for (const Job& job : largest)
    if (!kept.machine.fits(cache + plan_passes(job, kept).peak) || 2 * cache.host > kept.machine.host_bytes)
      return std::nullopt;
  return rows;
}

}  // namespace

Reconstruction::Reconstruction(std::span<Backend* const> devices, const Budgets& budgets, const Source& source,
                               const Settings& settings, const Observer& observer, Use use)
    : observer_(collecting_warnings(observer, warnings_)),
      devices_(checked(devices)),
      stored_(source.info()),
      use_(use),
      jobs_(first_jobs(settings)),
      machine_(machine_of(devices, budgets)),
      plan_(jobs_.plan(machine_)),
      session_(devices_, source, plan_.kept, observer_) {
  times_.add("set up", watch_.lap());
  survey_ = &session_.survey(jobs_.asked);
  times_.add("check the frames", watch_.lap());
  if (use == Use::once)
    settle();
  else
    session_.average_references(Job{session_.scan(), jobs_.asked.flat_average, {}, jobs_.main.job.chain});
}

// What is said of the geometry waits until the frames and the axis are known.
Jobs Reconstruction::first_jobs(const Settings& settings) const {
  Jobs jobs = Jobs::of_stored(stored_, settings);
  jobs.searches = jobs.searches || use_ == Use::revised;
  return jobs;
}

bool Reconstruction::sees_frames_alike(const Settings& first, const Settings& second) {
  return agree_in(
      first, second,
      {"input", "repair", "normalize", "projections", "exclude", "pitch", "flat-average", "half-acquisition"});
}

void Reconstruction::revise(const Settings& settings) {
  warnings_.clear();
  jobs_ = first_jobs(settings);
  settle();
}

void Reconstruction::settle() {
  const FrameSurvey& survey = *survey_;
  Settings settled = jobs_.asked;
  settled.normalize = survey.normalize();
  const bool searches = jobs_.searches || jobs_.strength;
  Findings findings = jobs_.findings;
  settled = naming_enough(jobs_, machine_, [&] { return search(survey, settled, findings, stored_.projections); });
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
  if (plan_.range) measure_values();
}

Settings Reconstruction::search(const FrameSurvey& survey, Settings settings, Findings& findings,
                                Index stored_projections) {
  const ScanInfo& scan = session_.scan();
  if (settings.dynamic_flats) {
    findings.flats = fit_flats(session_, search_trial(scan, settings, findings), settings);
    times_.add("fit the flats", watch_.lap());
  }
  if (needs_shift_search(scan, settings)) {
    settings = find_shifts(session_, {settings, {survey.look(), findings.flats}, stored_projections});
    times_.add("find the shifts", watch_.lap());
  }
  if (needs_search(scan, settings)) {
    settings = find_axis(session_, search_trial(scan, settings, findings), settings, observer_);
    times_.add("find the axis", watch_.lap());
  }
  check_beam(survey, settings, observer_);
  tell_of_changing_sample(survey, settings, observer_);
  if (may_blend(scan, settings) && survey.passes_near_edge(*settings.center)) blend_half_turns(settings, observer_);
  tell_of_wide_sample(survey, settings, observer_);
  if (finds_hardening(settings)) {
    settings.hardening = find_hardening(session_, settings, findings);
    times_.add("find the hardening", watch_.lap());
  }
  check_hardening(survey, settings, observer_);
  if (settings.method != MethodKind::fbp) findings.look = survey.look();
  return settings;
}

void Reconstruction::measure_values() {
  constexpr Index most_volumes = 8;
  const Parts& parts = jobs_.parts;
  for (const Index part : parts.some(jobs_.asked.series ? most_volumes : parts.count()))
    session_.run_aside(parts.count() == 1 ? *plan_.range : plan_passes(jobs_.for_values(job_of(part)), plan_.kept));
  const ValueMeter& meter = *jobs_.value_meter;
  VolumeInfo& volume = jobs_.main.volume;
  if (meter.is_for_range()) volume.scale = scale_of(volume.settings->range.emplace(meter.range()), volume.type);
  if (finds_tolerance(jobs_.asked)) {
    const ValueMeter::Rounding found = meter.below_noise();
    volume.tolerance = volume.settings->compress.emplace(OutputCompression{found.tolerance}).tolerance;
    observer_.note(concat(
        found.noise ? concat("the noise is ",
                             rounded_text(*found.noise, 2 - static_cast<int>(std::floor(std::log10(*found.noise)))),
                             ' ', volume.units)
                    : "the volume has no noise to go by, so it is rounded within 1e-5 of its range",
        ": --compress ", to_text(*volume.settings->compress)));
  }
  times_.add(meter.is_for_range() ? "find the range" : "find the noise", watch_.lap());
}

Job Reconstruction::job_of(Index part) {
  Findings findings = jobs_.findings;
  if (const Settings own = jobs_.parts.settings_of(part); own.dynamic_flats != jobs_.asked.dynamic_flats)
    findings.flats = fit_flats(session_, search_trial(session_.scan(), own, {}), own);
  return jobs_.delivered(jobs_.parts.job(part, findings).job);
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
  const auto is_wanted = [&](Index slice) { return jobs_.asked.sweep || !sink.has({slice, slice + 1}); };
  return finish(sink, make(sink, SliceSet::where({0, volume().shape.planes}, is_wanted), observer_.on_progress));
}

PassCounts Reconstruction::make(Sink& sink, const SliceSet& slices, const Meanwhile& meanwhile) {
  times_.add("set up", watch_.lap());
  const Observer watcher{
      .on_progress = meanwhile, .should_stop = observer_.should_stop, .on_iteration = observer_.on_iteration};
  if (plan_.parts > 1) return make_parts(sink, slices, watcher);
  return session_.run(plan_.volume, &sink, Encoding::of(volume()), slices, watcher, times_);
}

PassCounts Reconstruction::make_parts(Sink& sink, const SliceSet& slices, const Observer& watcher) {
  const Parts& parts = jobs_.parts;
  std::optional<ScanSession::KeptRows> kept_rows;
  if (const std::optional<Range> rows = rows_to_keep(jobs_, plan_.kept)) kept_rows.emplace(session_, *rows);
  const Kept kept = kept_rows ? session_.aside() : plan_.kept;

  PassCounts counts;
  const Index total = volume().shape.planes;
  Index to_do = slices.count();
  for (Index part = 0; part < parts.count(); ++part) {
    const Range planes = parts.planes_of(part);
    SliceSet own;
    for (const Range run : slices.runs()) own.add(run.within(planes).shifted(-planes.begin));
    if (own.count() == 0) continue;
    to_do -= own.count();
    Observer of_part = watcher;
    of_part.on_progress = [&](Index done, Index all) { watcher.progress(total - to_do - (all - done), total); };
    PartSink part_sink(sink, planes);
    PassCounts more =
        session_.run(plan_passes(job_of(part), kept), &part_sink, Encoding::of(volume()), own, of_part, times_);
    if (const std::vector<double> residuals = more.convergence.residuals(); !residuals.empty())
      part_residuals_.push_back(residuals.back());
    // The slices of a sweep have the same values behind them.
    if (jobs_.asked.sweep && part > 0) more.replaced_values = 0;
    counts += more;
  }
  return counts;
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
  if (const auto& look = jobs_.findings.look; look && !settings.sweep)
    judge_solve(report.residuals, counts, *look, observer_);
  judge_counts(settings, counts, volume().shape.planes, observer_);
  if (jobs_.scorer) {
    report.scores = jobs_.scorer->scores();
    report.best = jobs_.scorer->best(observer_);
  } else if (sweeps_axis(settings) && !part_residuals_.empty()) {
    // A solver explains the projections best about the true axis.
    report.scores = part_residuals_;
    report.best = best_of_sweep(*settings.sweep, report.scores, false, observer_);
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
