#include "engine/run/scan_session.hpp"

#include "engine/run/shared_pass.hpp"
#include "engine/run/sinogram_store.hpp"

namespace hst {
namespace {

// The planes of a store that these of the pass after it read.
SliceSet stored_planes_for(const Passes& passes, const SliceSet& slices) {
  SliceSet planes;
  const Job& last = passes.last.job;
  const Index first_row = passes.store->pass.job.slices.first;
  for (const Range run : slices.runs()) planes.add(last.rows_for(run).front().shifted(-first_row));
  return planes;
}

}  // namespace

ScanSession::ScanSession(std::span<Backend* const> devices, const Source& source, const Kept& kept,
                         const Observer& observer)
    : devices_(devices), original_(source), observer_(observer), kept_(kept), arena_(kept.machine, devices.front()) {
  if (kept.cached_rows > 0) cache_.emplace(source, kept.cached_rows);
}

Machine ScanSession::machine() const {
  Machine rest = kept_.machine.less(held_);
  rest.devices = 1;
  return rest;
}

// A store's second pass has a detector of its own, and neutral references.
References ScanSession::load_references(Arena& arena, const Source& source, const Job& job,
                                        const Observer& observer) const {
  const bool is_stored = dynamic_cast<const SinogramStore*>(&source) != nullptr;
  References references(arena, job.scan, job.chain.input(), is_stored ? Range{0, job.scan.rows} : kept_.reference_rows);
  references.load(*arena.backend(), is_stored ? source : this->source(), job.flat_average, job.chain.repairs(),
                  arena.machine().less(held_), observer);
  return references;
}

PassCounts ScanSession::run_from(const Source& source, const Pass& pass, const References& first, const Work& work) {
  const PassRun run{pass, source, work.sink, work.encoding};
  if (pass.devices == 1) return run_on_device(backend(), run, first, work.slices, work.watcher, work.times);
  const auto references_for = [&](Index device, Arena& arena, const Observer& observer) {
    return device == 0 ? first : load_references(arena, source, pass.job, observer);
  };
  return run_on_devices(devices_.first(pass.devices), run, references_for, work.slices, work.watcher, work.times);
}

PassCounts ScanSession::run_on_scan(const Pass& pass, const Work& work) {
  Stopwatch watch;
  average_references(pass.job);
  work.times.add("flats and darks", watch.lap());
  if (kept_rows_ != nullptr) return run_from(*kept_rows_, pass, *references_, work);
  if (pass.cached_rows > 0) return run_from(CachedSource(source(), pass.cached_rows), pass, *references_, work);
  return run_from(source(), pass, *references_, work);
}

PassCounts ScanSession::run(const Passes& passes, Sink* sink, const Encoding& encoding, const SliceSet& slices,
                            const Observer& watcher, StageTimes& times) {
  planned_peak_ = planned_peak_.or_else(held_ + passes.peak);
  const Work work{sink, encoding, slices, watcher, times};
  if (!passes.store) return run_on_scan(passes.last, work);

  SinogramStore store(passes);
  const PassCounts first =
      run_on_scan(passes.store->pass, {&store, {}, stored_planes_for(passes, slices), watcher, times});
  Arena arena(passes.last.plan.machine, &backend());
  const PassCounts last = run_from(store, passes.last, load_references(arena, store, passes.last.job, observer_), work);
  return {first.replaced_values, last.clipped_values, first.harmed_places, last.convergence, last.iterations_kept};
}

void ScanSession::run_aside(const Passes& passes, Sink* sink) {
  StageTimes ignored;
  run(passes, sink, {}, SliceSet(passes.last.job.planes()), {.should_stop = observer_.should_stop}, ignored);
}

}  // namespace hst
