#include "filters/axis/opposite_views.hpp"

#include <algorithm>

#include "filters/geometry/angles.hpp"

namespace hst {
namespace {

// The distinct angles around the circle, starting after the widest gap.
class Arc {
 public:
  explicit Arc(std::span<const double> angles_deg) {
    for (Index k = 0; k < std::ssize(angles_deg); ++k) stops_.emplace_back(reduced_angle(angles_deg[k], 360), k);
    std::sort(stops_.begin(), stops_.end());
    const auto gap_before = [&](Index i) {
      return i > 0 ? stops_[i].first - stops_[i - 1].first : stops_[0].first + 360 - stops_.back().first;
    };
    Index start = 0;
    for (Index i = 1; i < std::ssize(stops_); ++i)
      if (gap_before(i) > gap_before(start) * 1.001) start = i;
    std::rotate(stops_.begin(), stops_.begin() + start, stops_.end());
    const double origin = stops_[0].first;
    for (auto& stop : stops_) stop.first = reduced_angle(stop.first - origin, 360);
    // Extrapolating from two angles that nearly coincide would multiply their noise.
    const double near = span() / static_cast<double>(stops_.size()) / 4;
    stops_.erase(std::unique(stops_.begin(), stops_.end(),
                             [&](auto kept, auto next) { return next.first - kept.first <= near; }),
                 stops_.end());
  }

  double span() const { return stops_.back().first; }
  double step() const { return span() / static_cast<double>(std::max<Index>(std::ssize(stops_) - 1, 1)); }

  double nearest(double angle) const {
    const auto next = after(angle);
    return angle - (next - 1)->first < next->first - angle ? (next - 1)->first : next->first;
  }

  Blend view(double angle) const {
    const auto next = after(angle), previous = next - 1;
    return {previous->second, next->second,
            std::clamp((angle - previous->first) / (next->first - previous->first), -2.0, 3.0)};
  }

 private:
  using Stops = std::vector<std::pair<double, Index>>;

  Stops::const_iterator after(double angle) const {
    return std::partition_point(stops_.begin() + 1, stops_.end() - 1, [&](auto stop) { return stop.first < angle; });
  }

  Stops stops_;
};

}  // namespace

OppositeViews opposite_views(std::span<const double> angles_deg, Index most_pairs) {
  const Arc arc(angles_deg);
  const double spare = arc.span() - 180;
  if (spare < 0) return {{arc.view(spare / 2), arc.view(spare / 2 + 180)}, -spare / arc.step()};
  OppositeViews opposite;
  const Index count = std::min(most_pairs, static_cast<Index>(spare / arc.step() + 1.001));
  for (Index pair = 0; pair < count; ++pair) {
    const double angle =
        arc.nearest(std::min(spare + arc.step(), 180.0) * static_cast<double>(pair) / static_cast<double>(count));
    opposite.views.push_back(arc.view(angle));
    opposite.views.push_back(arc.view(angle + 180));
  }
  return opposite;
}

std::vector<Blend> half_turn_views(std::span<const double> angles_deg, Index count) {
  const Arc arc(angles_deg);
  std::vector<Blend> views(count);
  for (Index k = 0; k < count; ++k) views[k] = arc.view(180.0 * static_cast<double>(k) / static_cast<double>(count));
  return views;
}

EvenViews even_views(std::span<const double> angles_deg, Index most, std::optional<double> place_in_helix) {
  const bool is_helix = place_in_helix.has_value();
  EvenViews even{.is_closed = !is_helix && is_full_turn(angles_deg)};
  const CoveredArc arc = CoveredArc::of(angles_deg);
  std::vector<std::pair<double, Index>> stops;
  for (const double angle : angles_deg) stops.emplace_back(is_helix ? angle : arc.along(angle), stops.size());
  std::ranges::sort(stops);
  if (even.is_closed) stops.emplace_back(stops.front().first + 360, stops.front().second);
  const double span = stops.back().first - stops.front().first;
  const double own_step =
      std::max(span / static_cast<double>(stops.size() - 1), std::min(typical_step(angles_deg), 24.0));
  // Whole steps of the scan need no blending.
  even.step_deg =
      own_step * std::ceil((is_helix ? std::min(span, 540.0) : span) / own_step / static_cast<double>(most));
  // That needs a count of steps that divides the turn.
  for (Index steps = std::llround(even.step_deg / own_step), all = std::llround(360 / own_step), last = steps * 3 / 2;
       even.is_closed && steps <= last; ++steps)
    if (all % steps == 0) even.step_deg = own_step * static_cast<double>(steps), last = 0;
  Index count = std::min(static_cast<Index>(span / even.step_deg + 1.01), most);
  if (even.is_closed) even.step_deg = 360.0 / static_cast<double>(count = std::llround(360 / even.step_deg));
  const double spare = even.is_closed ? 0 : std::max(span - static_cast<double>(count - 1) * even.step_deg, 0.0);
  for (Index k = 0; k < count; ++k) {
    const double angle = stops.front().first + own_step * std::floor(spare * place_in_helix.value_or(0.5) / own_step) +
                         static_cast<double>(k) * even.step_deg;
    const auto next = std::partition_point(stops.begin() + 1, stops.end() - 1,
                                           [&](auto stop) { return stop.first < angle; }),
               previous = next - 1;
    const double share = (angle - previous->first) / std::max(next->first - previous->first, 1e-9);
    even.views.push_back({(share > 0.98 ? next : previous)->second, (share < 0.02 ? previous : next)->second,
                          std::clamp(share, 0.0, 1.0)});
  }
  return even;
}

}  // namespace hst
