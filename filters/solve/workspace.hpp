// A solver's arrays, and what it can do with them.
#pragma once

#include <vector>

#include "filters/project/pair.hpp"
#include "filters/solve/formulas.hpp"
#include "hst/statistics.hpp"

namespace hst {

// Upright arrays stay on the device, since thinner slabs need less. Tilted ones that do not fit there lie in staging
// memory, where the device reaches them more slowly.
class Workspace {
 public:
  Workspace(Arena& arena, const PairSpec& spec, Index volumes, Index sinograms);

  Backend& backend() const { return *backend_; }
  const PairSpec& spec() const { return pair_.spec(); }
  bool is_on_host() const { return spec().relay_bytes > 0; }

  // Of an upright volume, for all that follows. Every array is then 0.
  void begin_with(Index planes);
  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }

  // Some floats follow each array, so one past its end or before the next may be read.
  View<float> volume(Index number) const;
  Index volume_stride() const { return volume_stride_; }
  // As [row][projection][column].
  View<float> sinogram(Index number) const;
  std::vector<View<float>> arrays() const;

  // Both throw Cancelled after a stop.
  void forward(View<const float> volume, View<float> sinogram) const;
  void adjoint(View<const float> sinogram, View<float> volume) const;

  void fill(View<float> out, float value) const;
  template <class Formula, class... Views>
  void set(View<float> out, const Formula& formula, const Factor& factor, const Views&... in) const {
    backend_->map({Apply<Formula>{out, formula, factor, {in...}}});
  }

  // For each plane; NaN if a term is not finite. They do not depend on the other planes. It waits for the device.
  template <class Formula, class... Views>
  std::vector<double> sums(const Formula& formula, const Factor& factor, View<const float> first,
                           const Views&... more) const {
    const View<float> partial =
        partial_.view({first.shape.planes, std::min(first.shape.rows, partial_rows), first.shape.columns});
    backend_->map({SumDown<Formula>{partial, {{}, formula, factor, {first, more...}}}});
    return totals_of(partial);
  }

  // Parts are solved independently: each upright slice, or all of a tilted volume.
  std::vector<double> by_part(std::vector<double> by_plane) const;
  std::vector<double> dots_by_part(View<const float> one, View<const float> another) const {
    return by_part(sums(Product{}, {}, one, another));
  }
  // It lasts until the next call.
  Factor factor_by_part(const std::vector<double>& values) const;

 private:
  static constexpr Index partial_rows = 16;

  std::vector<double> totals_of(View<const float> partial) const;

  Backend* backend_;
  ProjectorPair pair_;
  Index volume_count_, sinogram_count_, volume_stride_, sinogram_stride_;
  Index planes_;
  Allocation<float> memory_, partial_, factors_;
  Allocation<Statistics> totals_;
  std::stop_token stop_;
};

}  // namespace hst
