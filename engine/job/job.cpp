#include "engine/job/job.hpp"

#include "filters/base/ranges.hpp"

namespace hst {
namespace {

Range positions_of(const Job& job, const Plan& plan, Index batch) {
  return Range{0, std::ssize(job.projections)}.piece(batch, plan.batch_size());
}

// Never none, since the first sets the slab.
Range batches_for(const Job& job, const Plan& plan, Range planes) {
  const Range batches =
      trimmed({0, plan.batch_count()}, [&](Index batch) { return job.needs_batch(planes, plan, batch); });
  return batches.empty() ? Range{0, 1} : batches;
}

// Where windows overlap, the same slices of all volumes follow each other.
std::vector<Band> bands_of_series(const Job& job, const Plan& plan, const SliceSet& wanted) {
  const Range first = job.first_volume();
  const Index volumes = job.slices.count / first.size(), slabs = ceil_div(first.size(), plan.slab_planes);
  const bool by_slab = job.method->traits().volumes_overlap;
  std::vector<Band> bands;
  for (Index i = 0; i < volumes * slabs; ++i) {
    const Index volume = by_slab ? i % volumes : i / slabs, slab = by_slab ? i / volumes : i % slabs;
    const SliceSet some = wanted.within(first.piece(slab, plan.slab_planes).shifted(volume * first.size()));
    for (const Range planes : some.runs()) {
      Range batches = batches_for(job, plan, planes);
      if (const Range last = bands.empty() ? Range{} : bands.back().slabs[0].planes;
          last.size() == planes.size() && last.begin < planes.begin && (planes.begin - last.begin) % first.size() == 0)
        batches.begin = std::clamp(bands.back().batches.end, batches.begin, batches.end - 1);
      const ChainRows rows = job.rows_for(planes);
      bands.push_back({rows.front(), batches, {{planes, rows}}});
    }
  }
  return bands;
}

}  // namespace

ChainRows Job::rows_for(Range some_planes, const Plan& plan, Index batch) const {
  return chain.rows_behind(method->rows_in(slices.part(some_planes), positions_of(*this, plan, batch)));
}

bool Job::needs_batch(Range some_planes, const Plan& plan, Index batch) const {
  return !some_planes.empty() && method->needs(slices.part(some_planes), positions_of(*this, plan, batch));
}

Range Job::raw_rows(const Band& band, const Plan& plan, Index batch) const {
  return method->traits().follows_helix ? rows_for(band.slabs.front().planes, plan, batch).front() : band.rows;
}

std::vector<Band> Job::bands(const Plan& plan, const SliceSet& wanted) const {
  if (method->traits().planes_a_volume > 0) return bands_of_series(*this, plan, wanted);
  // A band can serve a second slab only if all its loads stay on the device.
  const bool keeps_loads = plan.loads.slots >= plan.batch_count() && !method->traits().follows_helix;
  std::vector<Band> bands;
  for (const Range run : wanted.runs())
    for (Index number = run.begin / plan.slab_planes; number * plan.slab_planes < run.end; ++number) {
      const Range some = planes().piece(number, plan.slab_planes).within(run);
      Slab slab{some, rows_for(some)};
      const Range raw = slab.rows.front();
      if (bands.empty() || !keeps_loads || span_of(bands.back().rows, raw).size() > plan.band_rows)
        bands.push_back({raw, batches_for(*this, plan, some)});
      bands.back().rows = span_of(bands.back().rows, raw);
      bands.back().slabs.push_back(std::move(slab));
    }
  return bands;
}

std::vector<Range> slabs_in(const std::vector<Band>& bands) {
  std::vector<Range> slabs;
  for (const Band& band : bands)
    for (const Slab& slab : band.slabs) slabs.push_back(slab.planes);
  std::ranges::sort(slabs, {}, &Range::begin);
  return slabs;
}

}  // namespace hst
