#include "filters/geometry/angles.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Angles that coincide modulo the period, such as 0 and 180.
struct Cluster {
  double angle;
  Range members;  // Positions in the sorted order.
};

std::vector<Index> ascending_order(std::span<const double> values) {
  std::vector<Index> order = positions_in({0, std::ssize(values)});
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] < values[b]; });
  return order;
}

AngleGroups group_by(std::span<const double> angles, const Symmetry& symmetry, double tolerance) {
  // Shifted, so that an angle just below a full turn is found from just above zero.
  const auto key = [&](double angle) { return reduced_angle(angle + 2 * tolerance, 360); };
  std::multimap<double, Index> ungrouped;
  std::vector<std::multimap<double, Index>::iterator> entries;
  entries.reserve(angles.size());
  for (Index k = 0; k < std::ssize(angles); ++k) entries.push_back(ungrouped.emplace(key(angles[k]), k));

  AngleGroups groups{symmetry, {}};
  const auto take = [&](Index k) {
    groups.members.push_back(k);
    ungrouped.erase(std::exchange(entries[k], ungrouped.end()));
  };
  for (const Index first : ascending_order(angles)) {
    if (entries[first] == ungrouped.end()) continue;
    take(first);
    for (int member = 1; member < symmetry.members; ++member) {
      const double wanted = key(angles[first] + 90.0 * member * symmetry.quarters);
      const auto found = ungrouped.lower_bound(wanted - tolerance);
      if (found != ungrouped.end() && found->first <= wanted + tolerance)
        take(found->second);
      else
        groups.members.push_back(AngleGroups::absent);
    }
  }
  return groups;
}

CoveredArc widest_gap(std::span<const double> angles_deg) {
  std::vector<double> reduced(angles_deg.size());
  std::transform(angles_deg.begin(), angles_deg.end(), reduced.begin(),
                 [](double angle) { return reduced_angle(angle, 360); });
  std::sort(reduced.begin(), reduced.end());
  CoveredArc widest{reduced.back(), reduced.front() + 360 - reduced.back()};
  for (std::size_t k = 1; k < reduced.size(); ++k)
    if (const double gap = reduced[k] - reduced[k - 1]; gap > widest.length_deg) widest = {reduced[k - 1], gap};
  return widest;
}

}  // namespace

double reduced_angle(double angle_deg, double period_deg) {
  const double rest = std::fmod(angle_deg, period_deg);
  return rest >= 0 ? rest : rest + period_deg < period_deg ? rest + period_deg : 0;
}

double typical_step(std::span<const double> angles_deg) {
  std::vector<double> sorted(angles_deg.begin(), angles_deg.end()), gaps;
  std::sort(sorted.begin(), sorted.end());
  for (std::size_t k = 1; k < sorted.size(); ++k)
    if (sorted[k] - sorted[k - 1] > 1e-9) gaps.push_back(sorted[k] - sorted[k - 1]);
  if (gaps.empty()) return 0;
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::nth_element(gaps.begin(), middle, gaps.end());
  return *middle;
}

AngularWeights angular_weights(std::span<const double> angles_deg, double period_deg) {
  // A golden-angle scan that counts its turns has steps far longer than the gaps that it leaves on the circle.
  const double step = std::min(typical_step(angles_deg), 8 * period_deg / static_cast<double>(angles_deg.size()));
  const double near = step / 10;
  std::vector<double> reduced(angles_deg.size());
  std::transform(angles_deg.begin(), angles_deg.end(), reduced.begin(),
                 [&](double angle) { return reduced_angle(angle + near / 2, period_deg); });
  const std::vector<Index> order = ascending_order(reduced);

  std::vector<Cluster> clusters;
  for (Index at = 0; at < std::ssize(order); ++at) {
    if (clusters.empty() || reduced[order[at]] - clusters.back().angle > near)
      clusters.push_back({reduced[order[at]], {at, at}});
    ++clusters.back().members.end;
  }
  const Index count = std::ssize(clusters);
  std::vector<double> gaps(count);  // From each cluster to the next.
  for (Index i = 0; i < count; ++i)
    gaps[i] = (i + 1 < count ? clusters[i + 1].angle : clusters[0].angle + period_deg) - clusters[i].angle;

  AngularWeights result{std::vector<double>(angles_deg.size()), count == 1 ? period_deg : 0};
  std::vector<double> counted = gaps;
  for (Index i = 0; i < count; ++i) {
    const double before = gaps[(i + count - 1) % count], after = gaps[(i + 1) % count];
    if (gaps[i] <= std::max({10 * step, 2.0, 5 * before, 5 * after})) continue;
    counted[i] = (before + after) / 2;
    result.missing_deg += gaps[i] - counted[i];
  }
  for (Index i = 0; i < count; ++i) {
    const Range members = clusters[i].members;
    const double share = (counted[(i + count - 1) % count] + counted[i]) / 2 / period_deg;
    for (Index at = members.begin; at < members.end; ++at)
      result.weights[order[at]] = std::numbers::pi * share / static_cast<double>(members.size());
  }
  return result;
}

bool is_full_turn(std::span<const double> angles_deg) {
  // A few dropped frames do not make it another kind of scan.
  return widest_gap(angles_deg).length_deg <=
         std::clamp(3 * 360.0 / static_cast<double>(angles_deg.size()), 20.0, 120.0);
}

CoveredArc CoveredArc::of(std::span<const double> angles_deg) {
  const CoveredArc gap = widest_gap(angles_deg);
  const double step =
      std::min(typical_step(angles_deg), 4 * (360 - gap.length_deg) / static_cast<double>(angles_deg.size()));
  return {gap.start_deg + gap.length_deg - step / 2, std::min(360 - gap.length_deg + step, 360.0)};
}

AngularWeights weights_along(std::span<const double> angles_deg, double length_deg) {
  AngularWeights found = angular_weights(angles_deg, length_deg);
  for (double& weight : found.weights) weight *= length_deg / 180;
  return found;
}

std::vector<double> unwrapped(std::vector<double> angles_deg) {
  if (angles_deg.empty() || std::ranges::max(angles_deg) - std::ranges::min(angles_deg) > 361) return angles_deg;
  for (std::size_t k = 1; k < angles_deg.size(); ++k)
    angles_deg[k] -= 360 * std::round((angles_deg[k] - angles_deg[k - 1]) / 360);
  return angles_deg;
}

AngleGroups AngleGroups::in_order(Index count) { return {{}, positions_in({0, count})}; }

std::vector<Index> AngleGroups::by_member(Range groups) const {
  std::vector<Index> positions;
  for (int member = 0; member < symmetry.members; ++member)
    for (Index group = groups.begin; group < groups.end; ++group)
      positions.push_back(members[group * symmetry.members + member]);
  return positions;
}

AngleGroups group_angles(std::span<const double> angles_deg, double tolerance_deg, Index most_members) {
  AngleGroups best = AngleGroups::in_order(std::ssize(angles_deg));
  // Wider texels are a little slower, and absent members are filtered for nothing.
  const auto cost = [](const AngleGroups& groups) { return groups.count() * (1 + 0.2 * groups.symmetry.members); };
  for (const Symmetry symmetry : {Symmetry{2, 2}, Symmetry{2, 1}, Symmetry{4, 1}}) {
    if (symmetry.members > most_members) continue;
    AngleGroups groups = group_by(angles_deg, symmetry, tolerance_deg);
    if (cost(groups) < cost(best)) best = std::move(groups);
  }
  return best;
}

}  // namespace hst
