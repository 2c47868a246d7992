// Builds one slab at a time on the device: each batch passes the chain, and then the method.
#pragma once

#include "engine/job/job.hpp"
#include "engine/pipeline/slab_packer.hpp"
#include "engine/references/references.hpp"
#include "filters/base/stopwatch.hpp"
#include "hst/sink.hpp"
#include "hst/statistics.hpp"

namespace hst {

struct PassCounts {
  Index replaced_values = 0, clipped_values = 0, harmed_places = 0;
  Convergence convergence;
  Index iterations_kept = 0;

  void operator+=(const PassCounts& more) {
    replaced_values += more.replaced_values;
    clipped_values += more.clipped_values;
    harmed_places += more.harmed_places;
    convergence += more.convergence;
    iterations_kept = std::max(iterations_kept, more.iterations_kept);
  }
};

class SlabBuilder {
 public:
  // Replaced values do not count in the rows of planes before `first_plane`: those are another part of the work.
  SlabBuilder(Arena& arena, const Job& job, const Plan& plan, const References& references, Index first_plane = 0,
              SolveWatch* watch = nullptr);

  // Both return when the device is done. `load` has the band's rows, and `slot` is one of the plan's ring.
  void add(const AnyConstView& load, const Band& band, Index batch, const Slab& slab, std::byte* slot,
           const std::stop_token& stop, StageTimes& times);
  void finish(const Slab& slab, std::byte* slot, const Encoding& encoding);

  PassCounts counts() const;

 private:
  View<float> values_of(const Slab& slab, std::byte* slot) const;
  void encode(View<const float> values, std::byte* samples, const Encoding& encoding) const;
  void require_finite(View<const float> values) const;

  Backend* backend_;
  const Job& job_;
  const Plan& plan_;
  const References& references_;
  SolveWatch* watch_;
  const FlatMix* mixes_;
  const std::int32_t* projections_;
  ChainRunner chain_;
  MethodStep method_;
  SlabPacker packer_;
  Inspector::Look look_;
  Allocation<float> unconverted_;
  Allocation<Statistics> statistics_;  // Of each slice of a volume.
  Counter* clipped_;
  Index first_plane_;
  std::vector<Index> counted_up_to_;  // For each batch, the raw row; -1 until it comes.
};

}  // namespace hst
