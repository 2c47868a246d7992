#include "engine/plan/passes.hpp"

#include "engine/methods/sinograms.hpp"
#include "engine/plan/planner.hpp"
#include "engine/references/references.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Of every projection.
Footprint cache_of(const ScanInfo& scan, Index rows) {
  return {.host = rows * scan.projections * scan.columns * sample_bytes(scan.type)};
}

bool should_cache_all(const ScanInfo& scan, const Machine& machine) {
  return has_tall_blocks(scan) && cache_of(scan, scan.rows).host <= machine.host_bytes / 2;
}

Job with_cheap_rows(Job job) {
  job.scan.block_rows = 1;
  return job;
}

// For as many devices as the job can keep busy and the budgets can feed, if those are several.
std::optional<Pass> share_out(const Job& job, const Machine& whole, Range reference_rows) {
  for (Index count = whole.devices; count > 1; --count) {
    Machine share = whole;
    share.host_bytes /= count;
    share.threads = static_cast<int>(ceil_div(whole.threads, count));
    if (auto plan = try_plan(job, share, reference_rows);
        plan && ceil_div(job.slices.count, plan->slab_planes) >= count)
      return Pass{job, std::move(*plan), count};
  }
  return std::nullopt;
}

Pass plan_pass(const Job& job, const Machine& machine, Range reference_rows) {
  const ScanInfo& scan = job.scan;
  if (std::optional<Pass> shared = share_out(job, machine, reference_rows)) {
    // The devices read far apart, so a cache helps only if it holds every row.
    if (!should_cache_all(scan, machine)) return std::move(*shared);
    std::optional<Pass> cached =
        share_out(with_cheap_rows(job), machine.less(cache_of(scan, scan.rows)), reference_rows);
    if (cached) cached->cached_rows = scan.rows;
    return std::move(cached ? *cached : *shared);
  }

  // A host with more room than the GPU makes for fewer passes over the frames.
  Plan plan = make_plan(job, machine, reference_rows);
  const Index host_rows = machine.less(plan.footprint).host_bytes * 3 / 4 / cache_of(scan, 1).host;
  if (!machine.device.is_gpu || !has_tall_blocks(scan) || host_rows < 2 * plan.band_rows ||
      job.bands(plan, SliceSet(job.planes())).size() == 1)
    return {job, std::move(plan)};
  const Index rows = std::min(host_rows, job.raw_rows().size());
  const Job cached = with_cheap_rows(job);
  return {cached, make_plan(cached, machine.less(cache_of(scan, rows)), reference_rows), 1, rows};
}

Passes plan_with_store(const Job& job, const Machine& machine, Range reference_rows) {
  auto [head, tail] = job.chain.split();
  const Detector& stored = head.output();
  const Index projections = std::ssize(job.projections);
  Job second = job;
  second.scan = {job.scan.name, job.scan.projections, stored.rows, stored.columns};
  second.chain = std::move(tail);
  const Range rows = second.raw_rows();
  const Job first{job.scan,
                  job.flat_average,
                  job.projections,
                  head,
                  std::make_shared<Sinograms>(projections, stored.columns),
                  {rows.begin, rows.size(), 1}};

  const Index bytes = first.shape().size() * bytes_of<float>;
  const bool in_memory = bytes <= machine.host_bytes / 2;
  const Machine rest = machine.less({.host = in_memory ? bytes : 0});
  const auto references = footprint_of<References>(machine, job.scan, job.chain.input(), reference_rows);
  Passes passes{StorePass{plan_pass(first, rest, reference_rows), in_memory},
                plan_pass(second, rest.less(references), rows)};
  passes.peak = passes.store->pass.plan.footprint.or_else(passes.last.plan.footprint + references);
  return passes;
}

}  // namespace

Passes plan_passes(const Job& given, const Kept& kept) {
  const Job job = kept.cached_rows > 0 ? with_cheap_rows(given) : given;
  Machine machine = kept.machine;
  if (job.inspector || job.method->traits().needs_one_device) machine.devices = 1;
  if (job.chain.needs_all_projections() &&
      (!job.method->traits().planes_are_rows || !try_plan(job, machine, kept.reference_rows)))
    return plan_with_store(job, machine, kept.reference_rows);
  Pass pass = plan_pass(job, machine, kept.reference_rows);
  const Footprint peak = pass.plan.footprint;
  return {std::nullopt, std::move(pass), peak};
}

RunPlan plan_run(const Job& volume, const std::optional<Job>& range, bool searches, const Machine& machine,
                 const std::optional<Job>& strength) {
  const ScanInfo& scan = volume.scan;
  Kept kept{volume.raw_rows(), 0, machine};
  if (searches || range || strength) {
    const Index rows = should_cache_all(scan, machine) ? scan.rows : 0;
    kept = {{0, scan.rows}, rows, machine.less(cache_of(scan, rows))};
  }
  // The survey reads a few rows of every frame, and no frame should be decoded twice.
  if (kept.cached_rows == 0 && volume.chain.repairs() && !scan.decodes_rows_apart && should_cache_all(scan, machine)) {
    const Machine rest = machine.less(cache_of(scan, scan.rows));
    if (try_plan(with_cheap_rows(volume), rest, kept.reference_rows)) kept = {kept.reference_rows, scan.rows, rest};
  }
  RunPlan plan{kept, false, std::nullopt, plan_passes(volume, kept)};
  if (strength) plan.strength = plan_passes(*strength, kept);
  if (range) plan.range = plan_passes(*range, kept);
  return plan;
}

}  // namespace hst
