// The axis, the sense and the source that conjugate rays agree on.
#pragma once

#include <optional>

#include "filters/axis/conjugate_rays.hpp"

namespace hst {

struct ConjugateFit {
  Axis axis;
  std::vector<RayMatch> matches;  // From wide cells to narrow ones.

  double correlation() const;  // The best of them.
  // Whether it matches better than the other by more than chance.
  bool beats(const ConjugateFit& other) const;
};

struct Freedoms {
  bool center_anywhere = false;  // Else it is near the start.
  bool roll = false;
};

// One for each start, with the centre refined.
std::vector<ConjugateFit> fit_conjugates(const EvenLines& lines, const std::vector<Axis>& starts,
                                         const Freedoms& freedoms, ThreadPool& threads);

// A vergence that fits a single line far better than the axis's own, if there is one.
std::optional<double> better_vergence(const EvenLines& line, const Axis& axis);

}  // namespace hst
