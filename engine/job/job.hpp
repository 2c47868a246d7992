// What one pass computes, whatever the machine. It holds no settings: plan/make_job.hpp has turned them into this.
#pragma once

#include "engine/job/method.hpp"
#include "engine/job/slice_set.hpp"
#include "filters/stages/chain.hpp"
#include "hst/source.hpp"

namespace hst {

// Sees each finished slab in the device's memory, as floats.
class Inspector {
 public:
  using Look = std::function<void(View<const float> values, Range planes)>;
  virtual ~Inspector() = default;
  // Takes the memory that it needs.
  virtual Look bind(const Shape& largest, Arena& arena) = 0;
};

// Planes that are on the device together.
struct Slab {
  Range planes;
  ChainRows rows;  // Of all its batches together.
};

// Raw rows that are read once, for one slab or several in a row.
struct Band {
  Range rows, batches;
  std::vector<Slab> slabs;
};

struct SliceMask {
  Grid grid;
  double radius = 0;
};

struct Job {
  ScanInfo scan;
  Average flat_average = Average::mean;
  std::vector<Index> projections;  // Those used. A method knows them by their positions here.
  Chain chain;
  std::shared_ptr<const Method> method;
  Steps slices;  // Plane i of the result is the method's slice `slices[i]`.
  SampleType type = SampleType::float32;
  std::shared_ptr<Inspector> inspector;  // With one, a single device makes every plane.
  bool has_sink = true;
  std::optional<SliceMask> mask;
  Delivery delivery;

  Range planes() const { return {0, slices.count}; }
  // Those of the first volume of a series, or all.
  Range first_volume() const {
    const Index count = method->traits().planes_a_volume;
    return {0, count > 0 ? count : slices.count};
  }
  Shape shape() const { return {slices.count, method->traits().rows, method->traits().columns}; }
  ChainRows rows_for(Range some_planes) const { return chain.rows_behind(method->rows_for(slices.part(some_planes))); }
  ChainRows rows_for(Range some_planes, const Plan& plan, Index batch) const;
  bool needs_batch(Range some_planes, const Plan& plan, Index batch) const;
  // Those of a band's load.
  Range raw_rows(const Band& band, const Plan& plan, Index batch) const;
  Range raw_rows() const { return rows_for(planes()).front(); }

  // The work on these planes, in order. No slab has others.
  std::vector<Band> bands(const Plan& plan, const SliceSet& wanted) const;
};

// The planes of each slab, ascending.
std::vector<Range> slabs_in(const std::vector<Band>& bands);

}  // namespace hst
