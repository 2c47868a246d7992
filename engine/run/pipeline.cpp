#include "engine/run/pipeline.hpp"

#include <algorithm>
#include <atomic>

#include "engine/run/loader.hpp"
#include "engine/run/writer.hpp"

namespace hst {

Range wanted_span(Range planes, const std::function<bool(Index plane)>& is_wanted) {
  while (!planes.empty() && !is_wanted(planes.begin)) ++planes.begin;
  while (!planes.empty() && !is_wanted(planes.end - 1)) --planes.end;
  return planes;
}

Index keep_planes(Plan& plan, const Job& job, const std::function<bool(Index plane)>& is_wanted) {
  Index kept = 0;
  for (Band& band : plan.bands) {
    for (Slab& slab : band.slabs) {
      const Range planes = wanted_span(slab.planes, is_wanted);
      if (planes != slab.planes) slab = {planes, planes.empty() ? RowChain{} : job.rows_for(planes)};
      kept += planes.size();
    }
    std::erase_if(band.slabs, [](const Slab& slab) { return slab.planes.empty(); });
    band.rows = {band.rows.end, band.rows.begin};
    for (const Slab& slab : band.slabs)
      band.rows = {std::min(band.rows.begin, slab.rows.raw.begin), std::max(band.rows.end, slab.rows.raw.end)};
  }
  std::erase_if(plan.bands, [](const Band& band) { return band.slabs.empty(); });
  return kept;
}

PipelineCounts run_pipeline(Backend& backend, const PipelineRun& run, Plan plan, const Observer& observer,
                            StageTimes& times) {
  Stopwatch watch;
  const Index total = run.job.slices.count, batches = plan.batch_count();
  const Index done_before = total - keep_planes(plan, run.job, [&](Index plane) {
                              return run.sink == nullptr || run.inspector || !run.sink->has({plane, plane + 1});
                            });
  if (run.sink == nullptr) plan.writers = 0;

  WorkerGroup group;
  Loader loader(group, backend, run.source, run.job, plan);
  Writer writer(group, backend, run.sink, run.job, plan);
  const Index reading_bytes = plan.readers * plan.read_piece_bytes;
  const Buffer staging = backend.allocate_staging(reading_bytes + plan.writers * plan.write_piece_bytes);
  std::vector<std::unique_ptr<Backend>> queues;
  queues.reserve(plan.readers + plan.writers);
  for (int i = 0; i < plan.readers + plan.writers; ++i) queues.push_back(backend.another_queue());
  times.add("set up", watch.lap());

  PipelineCounts counts;
  std::atomic<Index> plane_batches = 0;
  group.add([&] {
    // Made here, so that the first loads are read while the FFT is planned.
    Stopwatch planning;
    SlabBuilder builder(backend, run.job, plan, run.references, run.scale, run.inspector, times);
    times.add("set up", planning.lap());
    Index first_load = 0;
    for (const Band& band : plan.bands) {
      for (const Slab& slab : band.slabs) {
        std::byte* slot = writer.wait_for_slot();
        for (Index batch = 0; batch < batches; ++batch) {
          builder.add(loader.wait_for(first_load + batch), slab, slot, group.stop_token());
          group.throw_if_stopped();  // The batch may be unfinished.
          if (&slab == &band.slabs.back()) loader.release();
          plane_batches += slab.planes.size();
        }
        builder.finish(slab, slot);
        writer.submit(slab.planes);
      }
      first_load += batches;
    }
    counts = {builder.replaced_values(), builder.clipped_values()};
  });
  for (int i = 0; i < plan.readers; ++i)
    group.add([&, i] { loader.read_all(*queues[i], staging.as<std::byte>() + i * plan.read_piece_bytes, times); });
  for (int i = 0; i < plan.writers; ++i)
    group.add([&, i] {
      writer.write_all(*queues[plan.readers + i], staging.as<std::byte>() + reading_bytes + i * plan.write_piece_bytes,
                       times);
    });

  group.run([&] {
    observer.throw_if_stopped();
    // A thick slab is long in the making, so what is computed counts for half.
    observer.progress(done_before + (plane_batches / batches + writer.planes_written()) / 2, total);
  });
  observer.progress(total, total);
  return counts;
}

}  // namespace hst
