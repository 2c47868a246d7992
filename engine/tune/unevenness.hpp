// How far from equal some values are that beam hardening makes unequal, for any polynomial that is to undo it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "filters/axis/opposite_views.hpp"
#include "filters/geometry/axis.hpp"
#include "hst/view.hpp"

namespace hst {

// Something linear in the line integrals p, as it comes from p, from p^2 and from p^3.
using Powers = std::array<double, 3>;

class Unevenness {
 public:
  struct Value {
    Powers powers{};
    double weight = 0;
  };

  // The values of each group should be equal.
  explicit Unevenness(const std::vector<std::vector<Value>>& groups = {});

  // Their variance, over the square of their mean. It is 0 without values.
  double operator()(double square, double cube) const;

 private:
  Powers mean_{};
  std::array<Powers, 3> covariance_{};
};

// Of the total attenuation among the directions. `sinogram` is one plane of these views, and `column_weights` shares
// out the rays that a full turn sees twice.
Unevenness unevenness_of_totals(View<const float> sinogram, const EvenViews& views, const Axis& axis,
                                const std::vector<float>& column_weights);

// Of the values within each part of a slice that edges enclose, up to `radius` from its middle. The planes are the
// slices of the three powers.
Unevenness unevenness_of_material(View<const float> slices, double radius);

}  // namespace hst
