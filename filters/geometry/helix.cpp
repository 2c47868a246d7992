#include "filters/geometry/helix.hpp"

#include <algorithm>

namespace hst {

TurnSharing::TurnSharing(const Axis& axis, const TurnWindow& window, double span, double step, double deepest)
    : center_(axis.center),
      center_row_(axis.center_row),
      roll_cos_(Direction::at(axis.roll_deg).cos),
      roll_sin_(Direction::at(axis.roll_deg).sin),
      vergence_(axis.vergence),
      top_(window.top - axis.center_row),
      bottom_(window.bottom - axis.center_row),
      span_(span),
      enough_(axis.vergence == 0 ? 1e6 : 0.3),
      rise_(axis.pitch * Direction::at(axis.tilt_deg).cos * roll_cos_),
      approach_(axis.pitch * Direction::at(axis.tilt_deg).sin * axis.vergence),
      entry_(rise_ > 0 ? top_ : bottom_),
      per_entry_(1 / (rise_ + entry_ * approach_)),
      joins_opposites_(window.joins_opposites),
      is_upright_(axis.tilt_deg == 0 && axis.roll_deg == 0) {
  constexpr double tapered_share = 0.15, end_turns = 20.0 / 360;
  per_row_ = 1 / (tapered_share * (bottom_ - top_));
  // What the ends of the scan fade must be made up by a whole turn, if there is one.
  per_turn_ = 1 / (span < 1 - step / 2 ? end_turns : clamped(span - 1, step / 2, end_turns));
  const double slowest = std::max(std::abs(rise_) - std::max(-top_, bottom_) * std::abs(approach_), 1e-6F) / deepest;
  turns_in_view_ = static_cast<int>(std::min((bottom_ - top_) / slowest, span)) + 1;
}

}  // namespace hst
