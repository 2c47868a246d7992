#include "engine/run/shared_pass.hpp"

#include <algorithm>
#include <atomic>

#include "filters/base/worker_group.hpp"

namespace hst {
namespace {

// Every claim fills and drains a pipeline, so the first are long. The last are short, so that all end together.
// Where each claim decodes the same blocks again, a device gets only one.
std::vector<Range> cut_into_claims(const std::vector<Range>& slabs, Index devices, bool one_each) {
  std::vector<Range> claims;
  for (Index next = 0; next < std::ssize(slabs);) {
    const Index count = ceil_div(std::ssize(slabs) - next, one_each ? devices - std::ssize(claims) : devices + 1);
    claims.push_back({slabs[next].begin, slabs[next + count - 1].end});
    next += count;
  }
  return claims;
}

}  // namespace

PassCounts run_on_devices(std::span<Backend* const> devices, const PassRun& run, const ReferencesFor& references_for,
                          const SliceSet& slices, const Observer& observer, StageTimes& times) {
  const Job& job = run.pass.job;
  const Index total = job.slices.count;
  std::atomic<Index> done = total - slices.count();
  const std::vector<Range> claims =
      cut_into_claims(slabs_in(job.bands(run.pass.plan, slices)), std::ssize(devices), has_tall_blocks(job.scan));
  // Each starts with a claim of its own, so that the first does not take all while the others average their flats.
  const std::size_t workers = std::min(devices.size(), claims.size());
  std::atomic<std::size_t> next_claim = workers;
  std::atomic<Index> iteration = 0;  // Of the first device.
  PassCounts counts;
  StageTimes summed;

  WorkerGroup group;
  const auto work = [&](std::size_t number) {
    Backend& backend = *devices[number];
    // It has no ear for messages: they would repeat those about the first device's references.
    Observer own{.should_stop = [stop = group.stop_token()] { return stop.stop_requested(); }};
    if (number == 0) own.on_iteration = [&](Index now, Index /*most*/) { iteration = now; };
    Stopwatch watch;
    Arena arena(run.pass.plan.machine, &backend);
    const References references = references_for(static_cast<Index>(number), arena, own);
    summed.add("flats and darks", watch.lap());

    for (std::size_t claim = number; claim < claims.size(); claim = next_claim++) {
      group.throw_if_stopped();
      const SliceSet part = slices.within(claims[claim]);
      Index reported = total - part.count();
      own.on_progress = [&](Index now, Index /*total*/) { done += now - std::exchange(reported, now); };
      const PassCounts more = run_on_device(backend, run, references, part, own, summed);
      group.update([&] {
        counts += more;
        return false;
      });
    }
  };
  for (std::size_t number = 0; number < workers; ++number) group.add([&, number] { work(number); });
  group.run([&] {
    observer.throw_if_stopped();
    if (const Index most = job.method->traits().iterations; most > 0 && observer.on_iteration)
      observer.on_iteration(iteration, most);
    observer.progress(done, total);
  });
  observer.progress(total, total);
  for (const auto& [stage, seconds] : summed.list()) times.add(stage, seconds / static_cast<double>(workers));
  return counts;
}

}  // namespace hst
