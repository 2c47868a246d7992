#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/angles.hpp"

namespace hst {

// Copies the projections of some groups in the order of AngleGroups::by_member(), with zeros for the absent.
struct PickMembers {
  View<float> out;
  View<const float> projections;
  const Index* groups;  // As AngleGroups has them.
  Index members;

  HST_HD auto line(Index plane, Index row) const {
    const Index count = out.shape.planes / members, view = groups[plane % count * members + plane / count];
    return [is_absent = view == AngleGroups::absent, from = projections.row(view < 0 ? 0 : view, row)](int column) {
      return is_absent ? 0 : from[column];
    };
  }
};

using PickOps = PixelOps<PickMembers>;

}  // namespace hst
