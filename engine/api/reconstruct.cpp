#include "hst/reconstruct.hpp"

#include <algorithm>
#include <array>

#include "engine/api/teamwork.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/axis/sweep.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/plan/plan_text.hpp"
#include "engine/settings/table.hpp"
#include "hst/statistics.hpp"

namespace hst {
namespace {

// A GPU that would get no slab is not worth opening, and a scan that lies on one GPU stays there.
DeviceList open_devices(const Source& source, const Job& job, const Observer& observer) {
  constexpr Index usual_slab = 64;
  return {job.settings, observer, job.sweep.empty() && !source.on_gpu() ? ceil_div(job.slices.count, usual_slab) : 1};
}

void check_devices(std::span<Backend* const> devices) {
  if (devices.empty()) throw UsageError("a reconstruction needs a device");
  for (const Backend* device : devices) {
    if (device->device().is_gpu != devices.front()->device().is_gpu)
      throw UsageError("the CPU and a GPU cannot share a reconstruction");
    if (std::count(devices.begin(), devices.end(), device) > 1)
      throw UsageError("a back end serves one thread; to list a device twice, open it twice");
  }
}

// Every check that needs neither the device nor a frame.
Job trial_job(const ScanInfo& scan, const Settings& settings, const Observer& observer) {
  validate(settings);
  check_scan(scan, settings);
  Settings trial = with_trial_center(scan, settings);
  // A half acquisition is wider than the detector, but by how much only its centre tells.
  if (needs_axis_search(settings)) trial.region.reset();
  return make_job(scan, trial, observer);
}

// From the minimum and maximum of slices spread through the volume.
Interval measure_range(ScanSession& session, Job job) {
  constexpr Index most_slices = 32;
  const Index skip = ceil_div(job.slices.count, most_slices), count = ceil_div(job.slices.count, skip);
  job.slices = {job.slices[(job.slices.count - 1 - (count - 1) * skip) / 2], count, job.slices.step * skip};
  job.settings.dtype = SampleType::float32;
  Statistics total;
  session.run_aside(
      job, {.inspector = [&](View<const float> slab, Range) { total.merge(statistics_of(session.backend(), slab)); }});
  if (!(total.max > total.min))
    return {total.finite > 0 ? total.min : 0.0,
            total.finite > 0 ? total.min + std::max(1.0F, std::abs(total.min)) : 1.0};
  // The slices between may reach a little further.
  const double allowance = skip > 1 ? (double{total.max} - total.min) / 20 : 0;
  return {total.min - allowance, total.max + allowance};
}

VolumeInfo describe_volume(const Job& job) {
  const Settings& settings = job.settings;
  const bool in_cm = in_centimetres(job.scan, settings);
  VolumeInfo volume{job.shape(), settings.dtype, job.slices, in_cm ? "1/cm" : "1/pixel"};
  volume.sweep = job.sweep;
  volume.settings = settings;
  volume.settings->units = in_cm ? Units::cm : Units::pixel;
  volume.settings->pixel_size_um = pixel_size_um(job.scan, settings);
  if (volume.settings->pixel_size_um)
    volume.voxel_size_um = *volume.settings->pixel_size_um * static_cast<double>(settings.bin);
  if (settings.range) {
    const double steps = settings.dtype == SampleType::uint8 ? 255 : 65535;
    volume.scale = {(settings.range->high - settings.range->low) / steps, settings.range->low};
  }
  return volume;
}

void judge_counts(const Job& job, const PipelineCounts& counts, const Observer& observer) {
  if (counts.replaced_values > 0)
    observer.warn(
        concat(count_text(counts.replaced_values, "projection value"), " replaced: not finite",
               job.settings.input == InputKind::attenuation ? "" : ", or with a transmission outside 1e-6 to 10"));
  if (counts.clipped_values > 0)
    observer.warn(concat(count_text(counts.clipped_values, "voxel"), " clipped to the range of ",
                         name_of(job.settings.dtype), is_integer(job.settings.dtype) ? "; --range sets it" : ""));
}

Report run(std::span<Backend* const> devices, const Settings& budgets, const Source& source, Sink& sink,
           const Settings& given, const Observer& caller, const CountExchange& exchange) {
  check_devices(devices);
  Backend& backend = *devices.front();
  Stopwatch whole, watch;
  StageTimes times;
  Report report;
  const Observer observer = collecting_warnings(caller, report.warnings);

  const ScanInfo& scan = source.info();
  const Job trial = trial_job(scan, given, {});
  ScanSession session(devices, source, budgets, observer);
  session.plan(trial);  // A job that cannot fit is refused before anything is read.
  times.add("set up", watch.lap());

  const bool needs_range = is_integer(given.dtype) && !given.range;
  if (needs_axis_search(given) || needs_range) session.expect_passes();
  Settings settings = with_trial_center(scan, given);
  if (needs_axis_search(given)) {
    settings = find_axis(session, given);
    times.add("find the axis", watch.lap());
  }
  Job job = make_job(scan, settings, observer);
  report.projector = session.plan(job).projector->projector;
  if (needs_range) {
    job.settings.range = measure_range(session, job);
    times.add("find the range", watch.lap());
  }

  report.volume = describe_volume(job);
  SweepScorer scorer(backend, job);
  ScanSession::Output output{&sink, report.volume.scale.value_or(IntegerScale{})};
  if (settings.sweep) output.inspector = [&](View<const float> slab, Range planes) { scorer.add(slab, planes); };
  sink.begin(report.volume);
  times.add("set up", watch.lap());
  judge_counts(job, exchange(session.run(job, output, times)), observer);
  if (settings.sweep) {
    report.scores = scorer.scores();
    report.best = scorer.best(observer);
  }
  watch.lap();
  observer.throw_if_stopped();
  sink.finish();
  times.add("finish the output", watch.lap());
  times.add("total", whole.lap());

  report.device = joined_names(session.devices_used());
  report.device_name = backend.device().model;
  report.center = *settings.center;
  report.tilt_deg = settings.tilt_deg;
  report.roll_deg = settings.roll_deg;
  report.seconds = times.list();
  return report;
}

}  // namespace

Report reconstruct(const Source& source, Sink& sink, const Settings& settings, const Observer& observer) {
  Stopwatch watch;
  // A wrong call need not wait for the GPU.
  DeviceList devices = open_devices(source, trial_job(source.info(), settings, {}), observer);
  const double opening = watch.lap();
  Report report = reconstruct_on(devices, source, sink, settings, observer);
  report.seconds.emplace(report.seconds.begin(), "open the device", opening);
  report.seconds.back().second += opening;
  return report;
}

Report reconstruct(Backend& backend, const Source& source, Sink& sink, const Settings& settings,
                   const Observer& observer) {
  return reconstruct(std::array{&backend}, source, sink, settings, observer);
}

Report reconstruct(std::span<Backend* const> devices, const Source& source, Sink& sink, const Settings& settings,
                   const Observer& observer) {
  return run(devices, settings, source, sink, settings, observer, std::identity());
}

Report reconstruct_on(DeviceList& devices, const Source& source, Sink& sink, const Settings& settings,
                      const Observer& observer, const CountExchange& exchange) {
  return run(devices.all(), devices.begin_run(), source, sink, settings, observer, exchange);
}

std::string describe_plan(const Source& source, const Settings& settings, const Observer& observer) {
  const Job job = trial_job(source.info(), settings, observer);
  DeviceList devices = open_devices(source, job, {});
  const ScanSession session(devices.all(), source, devices.begin_run(), observer);
  std::string text = plan_text(job, session.plan(job), session.machine());
  if (const auto shared = session.sharing(job))
    text = concat(plan_text(job, shared->plan, shared->machine), "shared by: ", joined_names(shared->devices),
                  "; threads and memory are for each\n");
  if (session.needs_store(job)) text += "stripes:   removed in a pass of their own\n";
  if (needs_axis_search(settings)) text += "axis:      to be found first; a half acquisition would widen the slices\n";
  return text;
}

}  // namespace hst
