// Stripe removal takes from the sample too: a wall about the axis hardly changes with the angle. This compares the
// sinograms before and after. What went on both sides of the axis alike, or moved with the angle, was sample.
#pragma once

#include "filters/device/arena.hpp"
#include "filters/device/pixel_op.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

class SampleGuard {
 public:
  // For up to these sinograms, with the axis as on their detector. Unless it `restores` the sample, it only counts.
  SampleGuard(Arena& arena, const Shape& largest, const Axis& axis, bool is_attenuation, bool restores);

  void look_before(View<const float> sinograms) const;
  // `harmed` grows by the places where much of the sample may stay lost.
  void look_after(View<float> sinograms, Index first_row, Counter* harmed) const;

 private:
  View<float> groups_of(View<const float> sinograms, const Allocation<float>& room) const;

  Backend* backend_;
  Axis axis_;
  bool is_attenuation_, restores_;
  Index groups_;
  Allocation<float> before_, after_, wide_, small_;
};

}  // namespace hst
