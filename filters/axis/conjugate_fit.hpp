// The axis, the sense and the source that conjugate rays agree on.
#pragma once

#include <optional>

#include "filters/axis/conjugate_rays.hpp"

namespace hst {

struct ConjugateFit {
  Axis axis;
  std::vector<RayMatch> matches;  // From wide cells to narrow ones.

  double correlation() const;  // The best of them.
  // By how much it matches better than the other, in units of what chance would give.
  double lead_over(const ConjugateFit& other) const;
  bool beats(const ConjugateFit& other) const { return lead_over(other) > 2; }
};

struct Freedoms {
  bool center_anywhere = false;  // Else it is near the start.
  bool roll = false;
  Index most_cells = INT64_MAX;  // Narrower ones are not tried.
};

// One for each start, with the centre refined.
std::vector<ConjugateFit> fit_conjugates(const EvenLines& lines, const std::vector<Axis>& starts,
                                         const Freedoms& freedoms, ThreadPool& threads);

// A vergence that fits far better than the axis's own, if there is one.
std::optional<double> better_vergence(const EvenLines& lines, const Axis& axis, ThreadPool& threads);

}  // namespace hst
