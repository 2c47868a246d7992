#include "engine/methods/fbp_series.hpp"

#include "engine/settings/table.hpp"
#include "filters/base/ranges.hpp"
#include "filters/project/from_ring.hpp"

namespace hst {

FbpSeries::FbpSeries(SeriesSpec spec) : spec_(std::move(spec)) {
  for (const Range window : spec_.windows) longest_ = std::max(longest_, window.size());
  overlaps_ = spec_.windows[0].end > spec_.windows[1].begin;
}

MethodTraits FbpSeries::traits() const {
  return {.rows = spec_.fbp.grid.rows,
          .columns = spec_.fbp.grid.columns,
          .planes_are_rows = true,
          .planes_a_volume = spec_.slices.count,
          .volumes_overlap = overlaps_};
}

Steps FbpSeries::slices_of(const Steps& planes) const {
  if (volumes_of(planes).size() > 1) return spec_.slices;
  return spec_.slices.part(Range{0, planes.count}.shifted(planes.first % spec_.slices.count));
}

Range FbpSeries::rows_for(const Steps& planes) const {
  const Steps slices = slices_of(planes);
  return {slices.first, slices.last() + 1};
}

bool FbpSeries::needs(const Steps& planes, Range positions) const {
  const Range volumes = volumes_of(planes);
  return positions.end > spec_.windows[volumes.begin].begin && positions.begin < spec_.windows[volumes.end - 1].end;
}

Approach FbpSeries::approach(const DeviceInfo& device, Index planes_together, bool /*in_order*/) const {
  Approach approach{AngleGroups::in_order(spec_.fbp.geometry.count()),
                    choose_projector(device, spec_.fbp.wish, true, planes_together)};
  // Each volume then brings a batch that the last one lacked.
  approach.most_batch = std::clamp<Index>(spec_.windows[1].end - spec_.windows[0].end, 2, longest_);
  return approach;
}

class FbpSeries::Bound {
 public:
  Bound(const FbpSeries& method, const Plan& plan, Arena& arena)
      : method_(method),
        spec_(method.spec_),
        backend_(arena.backend()),
        batch_size_(plan.batch_size()),
        ring_{(ceil_div(method.longest_ - 1, batch_size_) + 1) * batch_size_, plan.slab_planes,
              spec_.fbp.detector.columns},
        together_(std::min(method.longest_, 4 * batch_size_)),
        kept_(arena.take<float>(ring_.size())),
        weighted_(arena.take<float>(together_ * ring_.rows * ring_.columns)),
        weights_(arena.take<float>(method.longest_)),
        filter_(arena, spec_.fbp.filtering.filter, {batch_size_, ring_.rows, ring_.columns},
                ProjectionFilter::Pairs::across_projections),
        driver_(arena, spec_.fbp.geometry, projector_for(plan)) {}

  void operator()(const MethodCall& call) const {
    const Steps slices = method_.slices_of(call.slices);
    const View<float> ring = kept_.view({ring_.planes, slices.count, ring_.columns});
    const Range positions = Range{0, spec_.fbp.geometry.count()}.piece(call.batch_number, batch_size_);
    backend_->map({CopyValues{ring.planes(Range{0, positions.size()}.shifted(positions.begin % ring_.planes)),
                              filter_.apply(call.batch, call.first_row, slices.step)}});
    call.book_time("correct and filter");
    const Range window = spec_.windows[method_.volumes_of(call.slices).begin];
    if (positions.end < window.end) return;
    backproject(ring, window, slices, call);
    call.book_time("backproject");
  }

 private:
  BackprojectorSpec projector_for(const Plan& plan) const {
    BackprojectorSpec projector = plan.approach.projector.value();
    projector.projections = {together_, ring_.rows, ring_.columns};
    projector.planes = plan.slab_planes;
    return projector;
  }

  void backproject(View<const float> ring, Range window, const Steps& slices, const MethodCall& call) const {
    const std::vector<double> exact =
        spec_.weights_of(spec_.fbp.geometry.angles_deg().subspan(window.begin, window.size()));
    const std::vector<float> weights(exact.begin(), exact.end());
    backend_->copy({weights_.data, weights.data(), window.size() * bytes_of<float>});
    backend_->wait();
    std::vector<Plane> planes(slices.count);
    for (Index i = 0; i < slices.count; ++i) planes[i] = spec_.fbp.planes[slices[i]];
    const Index size = ceil_div(window.size(), ceil_div(window.size(), together_));
    for (Index number = 0; number < ceil_div(window.size(), size); ++number) {
      const Range some = window.piece(number, size);
      const View<float> weighted = weighted_.view({some.size(), slices.count, ring_.columns});
      backend_->map({FromRing{weighted, ring, some.begin, weights_.data + (some.begin - window.begin)}});
      driver_.run({weighted, positions_in(some), call.first_row, slices.step}, {spec_.fbp.grid, planes, call.slab},
                  number > 0, 1, call.stop);
    }
  }

  const FbpSeries& method_;
  const SeriesSpec& spec_;
  Backend* backend_;
  Index batch_size_;
  Shape ring_;
  Index together_;
  Allocation<float> kept_, weighted_, weights_;
  ProjectionFilter filter_;
  ProjectorDriver driver_;
};

MethodStep FbpSeries::bind(const Plan& plan, Arena& arena) const { return Bound(*this, plan, arena); }

std::string FbpSeries::text(const Plan& plan) const {
  return concat("filtered backprojection of ", count_text(std::ssize(spec_.windows), "window"),
                ", with each projection filtered once\nprojector: ", name_of(plan.approach.projector->projector));
}

}  // namespace hst
