#include "engine/job/job.hpp"

#include "filters/base/ranges.hpp"

namespace hst {

std::vector<Band> Job::bands(const Plan& plan, const SliceSet& wanted) const {
  // A band can serve a second slab only if all its loads stay on the device.
  const bool keeps_loads = plan.loads.slots >= plan.batch_count();
  std::vector<Band> bands;
  for (const Range run : wanted.runs())
    for (Index number = run.begin / plan.slab_planes; number * plan.slab_planes < run.end; ++number) {
      const Range some = planes().piece(number, plan.slab_planes).within(run);
      Slab slab{some, rows_for(some)};
      const Range raw = slab.rows.front();
      if (bands.empty() || !keeps_loads || span_of(bands.back().rows, raw).size() > plan.band_rows)
        bands.push_back({raw});
      bands.back().rows = span_of(bands.back().rows, raw);
      bands.back().slabs.push_back(std::move(slab));
    }
  return bands;
}

std::vector<Range> slabs_in(const std::vector<Band>& bands) {
  std::vector<Range> slabs;
  for (const Band& band : bands)
    for (const Slab& slab : band.slabs) slabs.push_back(slab.planes);
  return slabs;
}

}  // namespace hst
