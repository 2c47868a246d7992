#include "engine/run/scan_session.hpp"

#include <algorithm>
#include <array>

#include "engine/run/machine.hpp"
#include "engine/run/shared_pipeline.hpp"
#include "engine/run/sinogram_store.hpp"

namespace hst {
namespace {

// One row of every projection.
Index sinogram_bytes(const ScanInfo& scan) { return scan.projections * scan.columns * sample_bytes(scan.type); }

Index& device_budget(Machine& machine) { return machine.device.is_gpu ? machine.device_bytes : machine.host_bytes; }

ScanSession::Hold hold(Index& budget, Index bytes) {
  budget -= bytes;
  return {&budget, {bytes}};
}

// Fills a store with only the rows behind the slices that the last sink lacks.
class SparingSink final : public Sink {
 public:
  SparingSink(SinogramStore& store, const Job& job, const Sink* last) : store_(store) {
    Range planes{0, job.slices.count};
    if (last != nullptr) planes = wanted_span(planes, [&](Index plane) { return !last->has({plane, plane + 1}); });
    if (!planes.empty()) wanted_ = job.rows_for(planes).binned.shifted(-SinogramStore::first_pass(job).slices.first);
  }

  void begin(const VolumeInfo& /*volume*/) override {}
  bool has(Range rows) const override { return rows.within(wanted_).empty(); }
  void write(Index row, Range projections, std::span<const std::byte> samples) override {
    store_.write(row, projections, samples);
  }

 private:
  SinogramStore& store_;
  Range wanted_;
};

}  // namespace

ScanSession::ScanSession(Backend& backend, const Source& source, const Settings& settings, const Observer& observer)
    : ScanSession(std::array{&backend}, source, settings, observer) {}

ScanSession::ScanSession(std::span<Backend* const> devices, const Source& source, const Settings& settings,
                         const Observer& observer)
    : devices_(devices.begin(), devices.end()),
      backend_(*devices.front()),
      original_(source),
      source_(&source),
      observer_(observer),
      machine_(machine_of(devices, settings)) {}

ScanSession::Hold ScanSession::hold_on_host(Index bytes) { return hold(machine_.host_bytes, bytes); }
ScanSession::Hold ScanSession::hold_on_device(Index bytes) { return hold(device_budget(machine_), bytes); }

void ScanSession::cache_rows(Index rows) {
  machine_.host_bytes -= rows * sinogram_bytes(scan());
  cache_ = std::make_unique<CachedSource>(original_, rows);
  source_ = cache_.get();
}

void ScanSession::expect_passes() {
  several_passes_ = true;
  if (has_tall_blocks(scan()) && scan().rows * sinogram_bytes(scan()) <= machine_.host_bytes / 2)
    cache_rows(scan().rows);
}

Index ScanSession::reference_bytes(Index rows, const Settings& settings) const {
  return settings.input == InputKind::counts ? rows * scan().columns * (1 + std::ssize(scan().flats)) * bytes_of<float>
                                             : 0;
}

// A plan counts the references of its own rows, but several passes keep those of all.
Machine ScanSession::machine_for(const Job& job) const {
  Machine machine = machine_;
  if (several_passes_)
    device_budget(machine) -=
        reference_bytes(scan().rows - job.rows_for({0, job.slices.count}).raw.size(), job.settings);
  return machine;
}

// Tilted slabs share most of their rows, which would be destriped again for each.
bool ScanSession::needs_store(const Job& job) const {
  return job.settings.stripes != Stripes::none && job.product == Product::volume &&
         (!job.upright() || !try_plan(job, machine_for(job)));
}

bool ScanSession::spool_fits_memory(const Job& job) const {
  return SinogramStore::bytes(job) <= machine_.host_bytes / 2;
}

Machine ScanSession::machine_beside_spool(const Job& job) const {
  Machine machine = machine_;
  if (spool_fits_memory(job)) machine.host_bytes -= SinogramStore::bytes(job);
  device_budget(machine) -= reference_bytes(scan().rows, job.settings);
  return machine;
}

Plan ScanSession::plan(const Job& job) const {
  if (!needs_store(job)) return make_plan(job, machine_for(job));
  make_plan(SinogramStore::first_pass(job), machine_beside_spool(job));
  return make_plan(SinogramStore::second_pass(job), machine_beside_spool(job));
}

std::optional<ScanSession::Sharing> ScanSession::share_out(const Job& job, const Machine& whole) const {
  for (Index count = std::ssize(devices_); count > 1; --count) {
    Machine share = whole;
    share.host_bytes /= count;
    share.threads = static_cast<int>(ceil_div(whole.threads, count));
    if (std::optional<Plan> cut = try_plan(job, share); cut && cut->slab_count() >= count)
      return Sharing{std::span(devices_).first(count), share, std::move(*cut)};
  }
  return std::nullopt;
}

std::optional<ScanSession::Sharing> ScanSession::sharing(const Job& job) const {
  if (!job.sweep.empty()) return std::nullopt;
  return needs_store(job) ? share_out(SinogramStore::second_pass(job), machine_beside_spool(job))
                          : share_out(job, machine_for(job));
}

// The devices read far apart, so a cache helps only if it holds every row.
std::optional<ScanSession::Sharing> ScanSession::share_out_scan(Job& job) {
  if (cache_ && cache_->rows_kept() < scan().rows) {
    machine_.host_bytes += cache_->rows_kept() * sinogram_bytes(scan());
    source_ = &original_;
    cache_.reset();
  }
  job.scan.block_rows = scan().block_rows;
  std::optional<Sharing> work = share_out(job, machine_for(job));
  const Index all_bytes = scan().rows * sinogram_bytes(scan());
  if (!work || !has_tall_blocks(scan()) || all_bytes > machine_.host_bytes / 2) return work;
  cache_rows(scan().rows);
  job.scan.block_rows = 1;
  return share_out(job, machine_for(job));
}

ScanSession::Sharing ScanSession::plan_alone(Job& job) {
  job.scan.block_rows = scan().block_rows;
  Plan cut = plan(job);
  // A host with more room than the GPU makes for fewer passes over the frames.
  const Index host_rows = (machine_.host_bytes - cut.host_bytes) * 3 / 4 / sinogram_bytes(scan());
  if (machine_.device.is_gpu && has_tall_blocks(scan()) && cut.bands.size() > 1 && host_rows >= 2 * cut.band_rows) {
    cache_rows(std::min(host_rows, cut.reference_rows.size()));
    job.scan.block_rows = 1;
    cut = plan(job);
  }
  return {std::span(devices_).first(1), machine_, std::move(cut)};
}

PipelineCounts ScanSession::run_planned(const PipelineRun& run, const Source& flats_and_darks, Sharing work,
                                        const Pass& pass) {
  devices_used_ = work.devices;
  if (work.devices.size() == 1) return run_pipeline(backend_, run, std::move(work.plan), pass.observer, pass.times);
  return run_shared_pipeline(work.devices, run, flats_and_darks, work.machine, std::move(work.plan), pass.observer,
                             pass.times);
}

PipelineCounts ScanSession::run_on_scan(Job job, const Output& output, const Pass& pass) {
  std::optional<Sharing> work = pass.may_share ? share_out_scan(job) : std::nullopt;
  if (!work) work = plan_alone(job);
  Stopwatch watch;
  const Range rows = work->plan.reference_rows;
  if (!references_ || !references_->rows().contains(rows))
    references_.emplace(backend_, original_, job.settings, several_passes_ ? Range{0, scan().rows} : rows, machine_,
                        observer_);
  pass.times.add("flats and darks", watch.lap());
  return run_planned({*source_, job, *references_, output.sink, output.scale, output.inspector}, original_,
                     std::move(*work), pass);
}

PipelineCounts ScanSession::run(const Job& job, const Output& output, const Pass& pass) {
  if (!needs_store(job)) return run_on_scan(job, output, pass);
  const Job second = SinogramStore::second_pass(job);
  const bool in_memory = spool_fits_memory(job);
  SinogramStore store(job, in_memory);
  const Hold held = hold_on_host(in_memory ? SinogramStore::bytes(job) : 0);
  SparingSink sparing(store, job, output.inspector ? nullptr : output.sink);
  const Index replaced = run_on_scan(SinogramStore::first_pass(job), {&sparing}, pass).replaced_values;

  Machine machine = machine_;
  device_budget(machine) -= reference_bytes(references_->rows().size(), job.settings);
  const References neutral(backend_, store, second.settings, {0, second.scan.rows}, machine, observer_);
  std::optional<Sharing> work = pass.may_share ? share_out(second, machine) : std::nullopt;
  if (!work) work = {std::span(devices_).first(1), machine, make_plan(second, machine)};
  const PipelineRun last{store, second, neutral, output.sink, output.scale, output.inspector};
  return {replaced, run_planned(last, store, std::move(*work), pass).clipped_values};
}

PipelineCounts ScanSession::run(const Job& job, const Output& output, StageTimes& times) {
  return run(job, output, Pass{observer_, times, devices_.size() > 1 && output.sink != nullptr && !output.inspector});
}

void ScanSession::run_aside(const Job& job, const Output& output) {
  StageTimes ignored;
  run(job, output, Pass{Observer{.should_stop = observer_.should_stop}, ignored, false});
}

}  // namespace hst
