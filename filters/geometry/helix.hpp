// In a helix a voxel is seen from one direction in several turns, which share that direction's weight.
#pragma once

#include "filters/geometry/axis.hpp"

namespace hst {

// The part of the detector that counts.
struct TurnWindow {
  double top = 0, bottom = 0;   // Rows.
  bool joins_opposites = true;  // Whether a ray is also measured from its other end.
};

// A view's `turn` counts turns from half a step before the least angle.
class TurnSharing {
 public:
  TurnSharing() = default;
  // The scan has `span` turns, in steps of `step` turns. No voxel has a w above `deepest`.
  TurnSharing(const Axis& axis, const TurnWindow& window, double span, double step, double deepest);

  HST_HD bool applies() const { return rise_ != 0; }
  // Whether a share is nearly linear over this many voxels of a slice.
  bool is_smooth_over(double voxels) const { return is_upright_ && voxels * vergence_ < 0.02; }

  // Of a voxel that falls on (u, v) at depth w. The shares of a line through it add up to 1. `Real` may be a vector.
  //
  // A ramp filter is exact for a cone only if both ends of each ray weigh the same. They do, until one has less than
  // `enough_` of the window.
  template <class Real>
  HST_HD Real share(float turn, Real u, Real v, Real w) const {
    const Real du = u - center_, dv = v - center_row_, one = Real{} + 1;
    const Real p = du * roll_cos_ + dv * roll_sin_, b = (dv * roll_cos_ - du * roll_sin_) * w;
    const Real own = window(Real{} + turn, dv), same = over_turns(turn, Real{}, p, b, w);
    if (!joins_opposites_) return quick_quotient(own, 2 * at_least(same, unseen));
    // Pade's form of the arc tangent.
    const Real t = p * vergence_, squared = t * t, fan = quick_quotient(t * (15 + 4 * squared), 15 + 9 * squared);
    const Real opposite = over_turns(turn, 0.5F - fan * std::numbers::inv_pi_v<float>, -p, b,
                                     at_least(quick_quotient(2 * one, 1 + squared) - w, 0.01F));
    return quick_quotient(
        own * enough_, at_least(same, enough_) * at_least(at_most(same, enough_) + at_most(opposite, enough_), unseen));
  }

 private:
  static constexpr float unseen = 1e-3F;  // With less of the window, a line fades out.

  template <class Real>
  HST_HD static Real at_least(Real value, float least) {
    return value > least ? value : Real{} + least;
  }
  template <class Real>
  HST_HD static Real at_most(Real value, float most) {
    return value < most ? value : Real{} + most;
  }
  template <class Real>
  HST_HD static Real rising(Real one, Real other, float slope) {
    return at_most(at_least((one < other ? one : other) * slope, 0), 1);
  }

  template <class Real>
  HST_HD Real window(Real turn, Real row) const {
    const Real inside = rising(row - top_, bottom_ - row, per_row_);
    return inside * inside * (3 - 2 * inside) * rising(turn, span_ - turn, per_turn_);
  }

  // The window's sum over the views that are `later` and any whole number of turns after this one.
  template <class Real>
  HST_HD Real over_turns(float turn, Real later, Real p, Real b, Real w) const {
    const Real height = p * w * roll_sin_ + b * roll_cos_, one = Real{} + 1, scale = quick_quotient(one, w);
    const Real entering = at_least((entry_ * w - height) * per_entry_, -turn);
    constexpr float rounder = 0x1.8p23F;  // A sum with it has no fraction.
    Real turns = (entering - later + 0.5F + rounder) - rounder + later, sum{};
    for (int i = 0; i < turns_in_view_; ++i, turns += 1)
      sum += window(turn + turns,
                    (height + turns * rise_) *
                        (approach_ == 0 ? scale : quick_quotient(one, at_least(w - turns * approach_, 0.01F))));
    return sum;
  }

  float center_ = 0, center_row_ = 0, roll_cos_ = 1, roll_sin_ = 0, vergence_ = 0;
  float top_ = 0, bottom_ = 0, per_row_ = 0, span_ = 0, per_turn_ = 0, enough_ = 0;
  float rise_ = 0, approach_ = 0;    // What a turn adds to a voxel's row times w, and takes from w.
  float entry_ = 0, per_entry_ = 0;  // The end of the window that a voxel meets first.
  int turns_in_view_ = 0;
  bool joins_opposites_ = true, is_upright_ = true;
};

}  // namespace hst
