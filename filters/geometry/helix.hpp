// In a helix a voxel is seen from one direction in several turns, which share that direction's weight.
#pragma once

#include <algorithm>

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
  // The scan has `span` turns, in steps of `step` turns.
  TurnSharing(const Axis& axis, const TurnWindow& window, double span, double step)
      : center_(static_cast<float>(axis.center)),
        center_row_(static_cast<float>(axis.center_row)),
        top_(static_cast<float>(window.top - axis.center_row)),
        bottom_(static_cast<float>(window.bottom - axis.center_row)),
        per_row_(1 / (tapered_share * (bottom_ - top_))),
        span_(static_cast<float>(span)),
        // What ends of the scan fade must be made up by a whole turn, if there is one.
        per_turn_(static_cast<float>(1 / (span < 1 - step / 2 ? end_turns : clamped(span - 1, step / 2, end_turns)))),
        vergence_(static_cast<float>(axis.vergence)),
        rise_(static_cast<float>(axis.pitch * Direction::at(axis.tilt_deg).cos)),
        approach_(static_cast<float>(axis.pitch * Direction::at(axis.tilt_deg).sin * axis.vergence)),
        roll_cos_(static_cast<float>(Direction::at(axis.roll_deg).cos)),
        roll_sin_(static_cast<float>(Direction::at(axis.roll_deg).sin)),
        enough_(axis.vergence == 0 ? 1e6F : 0.3F),
        // No voxel lies twice as far from the source as the axis does.
        reach_(1 + (axis.vergence == 0 ? 1.0F : 2.0F) * (bottom_ - top_) / std::abs(rise_)),
        joins_opposites_(window.joins_opposites) {}

  HST_HD bool applies() const { return rise_ != 0; }

  // Of a voxel that falls on (u, v) at depth w. The shares of a line through it add up to 1. `Real` may be a vector.
  //
  // A ramp filter is exact for a cone only if both ends of each ray weigh the same. They do, until one has less than
  // `enough_` of the window.
  template <class Real>
  HST_HD Real share(float turn, Real u, Real v, Real w) const {
    const Real du = u - center_, dv = v - center_row_;
    const Real p = du * roll_cos_ + dv * roll_sin_, b = (dv * roll_cos_ - du * roll_sin_) * w;
    const Real own = window(Real{} + turn, dv), same = over_turns(turn, Real{}, p, b, w);
    if (!joins_opposites_) return own / (2 * same + 1e-12F);
    const Real t = p * vergence_, squared = t * t;
    const Real later = 0.5F - t * (1 - squared * (1.0F / 3 - squared * 0.17F)) * std::numbers::inv_pi_v<float>;
    const Real opposite = over_turns(turn, later, -p, b, at_least(2 / (1 + squared) - w, 0.01F));
    return own * enough_ / (at_least(same, enough_) * (at_most(same, enough_) + at_most(opposite, enough_) + 1e-12F));
  }

 private:
  static constexpr float tapered_share = 0.15F;  // Of the rows, at each end.
  static constexpr double end_turns = 20.0 / 360;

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
    Real sum{};
    const int last = static_cast<int>(floorf(fminf(reach_, span_ - turn)));
    for (int whole = -static_cast<int>(fminf(reach_, turn + 1)); whole <= last; ++whole) {
      const Real turns = later + static_cast<float>(whole);
      const Real row = (p * w * roll_sin_ + (b + turns * rise_) * roll_cos_) / at_least(w - turns * approach_, 0.01F);
      sum += window(turn + turns, row);
    }
    return sum;
  }

  float center_ = 0, center_row_ = 0, top_ = 0, bottom_ = 0, per_row_ = 0, span_ = 0, per_turn_ = 0;
  float vergence_ = 0, rise_ = 0, approach_ = 0, roll_cos_ = 1, roll_sin_ = 0, enough_ = 0, reach_ = 0;
  bool joins_opposites_ = true;
};

}  // namespace hst
