// `auto`. It works on the means of a few groups of angles, and takes out only what is the same in all groups and is not
// mirrored about the axis. The sinograms are then shifted column by column, so nothing is blurred.
#pragma once

#include <array>

#include "filters/stages/stripes/steady_ops.hpp"
#include "filters/stages/stripes/stripes.hpp"

namespace hst {

class SteadyRemover {
 public:
  static constexpr Index rows_beside = DifferFromNeighbours::reach;

  SteadyRemover(Arena& arena, const StripeSpec& spec, const Axis& axis);

  // In place. Planes are the sinograms from the detector's `first_row` on. Those that are not `wanted` only advise.
  void apply(View<float> sinograms, Index first_row, Range wanted);

 private:
  void bridge_lifeless(View<float> sinograms, View<float> groups) const;
  void bridge_outliers(int window) const;
  void level_with_neighbours() const;
  void level_bands() const;

  View<float> room(int number) const { return rooms_[number].view(groups_.shape); }
  View<float> steady() const;
  View<float> steady(Steady row) const { return steady().rows(Range{0, 1}.shifted(static_cast<Index>(row))); }
  void measure(View<const float> changes) const;
  void take_out(View<const float> band, int step, bool is_first) const;
  void blur(View<float> values, View<float> spare, int widest_step) const;

  Backend* backend_;
  StripeSpec spec_;
  Axis axis_;
  Index group_count_;
  Allocation<float> before_, after_, steady_, scales_;
  std::array<Allocation<float>, 3> rooms_;
  View<float> groups_;  // Of the call in hand, as is the next.
  GuardAxis mirror_;
};

}  // namespace hst
