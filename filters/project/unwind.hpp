// A helix in a parallel beam becomes plain tomography, once each projection is moved back by its lift.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/helix.hpp"

namespace hst {

struct LiftedView {
  double row;  // That the first plane falls on.
  float turn;
};

// Row s of `out` is what plane s sees of a projection, with its share among the turns.
struct Unwind {
  View<float> out;
  View<const float> projections;
  const LiftedView* views;
  double plane_step;
  TurnSharing sharing;

  HST_HD auto line(Index view, Index plane) const {
    const double v = views[view].row + static_cast<double>(plane) * plane_step, top = floor(v);
    const float share = sharing.share(views[view].turn, 0.0F, static_cast<float>(v), 1.0F),
                lower_share = share * static_cast<float>(v - top);
    const auto row = [&](double at) {
      return projections.row(view, clamped<Index>(static_cast<Index>(at), 0, projections.shape.rows - 1));
    };
    return [=, upper = row(top), lower = row(top + 1)](int column) {
      return (share - lower_share) * upper[column] + lower_share * lower[column];
    };
  }
};

using UnwindOps = PixelOps<Unwind>;

}  // namespace hst
