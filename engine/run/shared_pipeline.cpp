#include "engine/run/shared_pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "engine/run/cached_source.hpp"
#include "filters/base/worker_group.hpp"

namespace hst {
namespace {

// Every claim fills and drains a pipeline, so the first are long. The last are short, so that all end together.
// Where each claim decodes the same blocks again, a device gets only one.
std::vector<Range> cut_into_claims(const Plan& plan, Index devices, bool one_each) {
  std::vector<Range> slabs, claims;
  for (const Band& band : plan.bands)
    for (const Slab& slab : band.slabs) slabs.push_back(slab.planes);
  for (Index next = 0; next < std::ssize(slabs);) {
    const Index count = ceil_div(std::ssize(slabs) - next, one_each ? devices - std::ssize(claims) : devices + 1);
    claims.push_back({slabs[next].begin, slabs[next + count - 1].end});
    next += count;
  }
  return claims;
}

}  // namespace

PipelineCounts run_shared_pipeline(std::span<Backend* const> devices, const PipelineRun& run,
                                   const Source& flats_and_darks, const Machine& machine, Plan plan,
                                   const Observer& observer, StageTimes& times) {
  const Index total = run.job.slices.count;
  std::atomic<Index> done = total - keep_planes(plan, run.job, [&](Index plane) {
                              return !run.sink->has({plane, plane + 1});
                            });
  const std::vector<Range> claims = cut_into_claims(plan, std::ssize(devices), has_tall_blocks(run.source.info()));
  // Each starts with a claim of its own, so that the first does not take all while the others average their flats.
  const std::size_t workers = std::min(devices.size(), claims.size());
  std::atomic<std::size_t> next_claim = workers;
  PipelineCounts counts;
  StageTimes summed;

  WorkerGroup group;
  const auto work = [&](std::size_t number) {
    Backend& backend = *devices[number];
    // It has no ear for messages: they would repeat those about the first device's references.
    Observer own{.should_stop = [stop = group.stop_token()] { return stop.stop_requested(); }};
    Stopwatch watch;
    std::optional<References> references;
    if (number > 0) references.emplace(backend, flats_and_darks, run.job.settings, run.references.rows(), machine, own);
    summed.add("flats and darks", watch.lap());
    const PipelineRun here{run.source, run.job, references ? *references : run.references, run.sink, run.scale};

    for (std::size_t claim = number; claim < claims.size(); claim = next_claim++) {
      group.throw_if_stopped();
      Plan part = plan;
      Index reported = total - keep_planes(part, run.job, [&](Index plane) { return claims[claim].contains(plane); });
      own.on_progress = [&](Index now, Index /*total*/) { done += now - std::exchange(reported, now); };
      const PipelineCounts more = run_pipeline(backend, here, std::move(part), own, summed);
      group.update([&] {
        counts += more;
        return false;
      });
    }
  };
  for (std::size_t number = 0; number < workers; ++number) group.add([&, number] { work(number); });
  group.run([&] {
    observer.throw_if_stopped();
    observer.progress(done, total);
  });
  observer.progress(total, total);
  for (const auto& [stage, seconds] : summed.list()) times.add(stage, seconds / static_cast<double>(workers));
  return counts;
}

}  // namespace hst
