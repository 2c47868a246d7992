#include "engine/run/device_pass.hpp"

#include <atomic>

#include "engine/pipeline/pipeline.hpp"

namespace hst {
namespace {

LoadList loads_of(const Job& job, const Plan& plan, const std::vector<Band>& bands) {
  LoadList loads{.rows = [&](Index band, Index batch) { return job.raw_rows(bands[band], plan, batch); }};
  for (const Band& band : bands) loads.bands.push_back(band.batches);
  for (Index number = 0; number < plan.batch_count(); ++number) {
    // An absent member has no weight, so any projection can stand in for it.
    Index last = 0;
    for (Index& position : loads.batches.emplace_back(plan.batch(number)))
      last = position = position == AngleGroups::absent ? last : job.projections[position];
  }
  return loads;
}

// Any sink takes plain slices, which need no more room.
Plan plan_for(Plan plan, Sink* sink) {
  const DeliverySink* taker = sink != nullptr ? sink->delivery_sink() : nullptr;
  if (taker == nullptr || !taker->delivery().covers(plan.delivery)) plan.delivery = {};
  return plan;
}

}  // namespace

PassCounts run_on_device(Backend& backend, const PassRun& run, const References& references, const SliceSet& slices,
                         const Observer& observer, StageTimes& times) {
  Stopwatch watch;
  const Job& job = run.pass.job;
  const Plan plan = plan_for(run.pass.plan, run.sink);
  const std::vector<Band> bands = job.bands(plan, slices);
  Arena arena(plan.machine, &backend);
  const PipelineMemory memory(arena, plan.loads, plan.slabs, job.scan.bytes_per_reader);
  Pipeline pipeline(backend, memory, run.source, loads_of(job, plan, bands),
                    {run.sink, std::ssize(slabs_in(bands)), job.shape().rows, job.shape().columns,
                     sample_bytes(job.type), plan.delivery});
  times.add("set up", watch.lap());

  PassCounts counts;
  std::atomic<Index> planes_summed = 0, planes_built = 0, planes_in_hand = 0;
  SolveWatch solves{run.sink != nullptr ? run.sink->checkpoint_folder() : "",
                    job.shape().size() * sample_bytes(job.type)};
  const auto compute = [&] {
    // Made here, so that the first loads are read while the FFT is planned.
    Stopwatch planning;
    Arena own(plan.machine, &backend);
    SlabBuilder builder(own, job, plan, references, bands.empty() ? 0 : slices.runs().front().begin, &solves);
    times.add("set up", planning.lap());
    Index first_load = 0;
    for (const Band& band : bands) {
      for (const Slab& slab : band.slabs) {
        std::byte* slot = pipeline.writer().wait_for_slot();
        planes_in_hand = slab.planes.size();
        for (Index i = 0; i < band.batches.size(); ++i) {
          builder.add(pipeline.loader().wait_for(first_load + i), band, band.batches.begin + i, slab, slot,
                      pipeline.group().stop_token(), times);
          pipeline.group().throw_if_stopped();  // The batch may be unfinished.
          if (&slab == &band.slabs.back()) pipeline.loader().release();
          planes_summed = planes_built + slab.planes.size() * (i + 1) / band.batches.size();
        }
        solves.iteration = 0;
        planes_built += slab.planes.size();
        Stopwatch converting;
        builder.finish(slab, slot, run.encoding);
        times.add("convert", converting.lap());
        pipeline.writer().submit(slab.planes);
      }
      first_load += band.batches.size();
    }
    counts = builder.counts();
  };

  const Index total = job.slices.count, done_before = total - slices.count();
  const Index iterations = job.method->traits().iterations;
  Index most_done = done_before;
  const auto supervise = [&] {
    observer.throw_if_stopped();
    if (iterations > 0) {
      const Index built = planes_built, iteration = solves.iteration;
      if (observer.on_iteration) observer.on_iteration(iteration, iterations);
      most_done =
          std::max(most_done, std::min(done_before + built + planes_in_hand * iteration / iterations, total - 1));
      return observer.progress(most_done, total);
    }
    // A thick slab is long in the making, so what is computed counts for half.
    observer.progress(done_before + (planes_summed + pipeline.writer().planes_written()) / 2, total);
  };
  pipeline.run(compute, supervise, times);
  observer.progress(total, total);
  return counts;
}

}  // namespace hst
