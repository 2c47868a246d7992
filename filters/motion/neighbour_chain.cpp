#include "filters/motion/neighbour_chain.hpp"

#include <algorithm>
#include <numeric>

#include "filters/axis/peak.hpp"
#include "filters/base/quantile.hpp"
#include "filters/geometry/angles.hpp"
#include "filters/motion/match_ops.hpp"
#include "filters/motion/shift_series.hpp"

namespace hst {
namespace {

struct Link {
  Shift shift;
  double likeness = 0, loss_by_height = 0;
};

// Of matches that are as good, the nearest counts: a rod is the same at any height.
Link best_link(View<const float> plane) {
  const Index rows = plane.shape.rows, columns = plane.shape.columns;
  const auto score = [&](Index i, Index j) {
    const double gap = std::max(1 - static_cast<double>(plane(0, i, j)), 0.0) + 1e-5;
    return -gap * (1 + 0.02 * std::hypot(i - rows / 2, j - columns / 2));
  };
  Index row = rows / 2, column = columns / 2;
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < columns; ++j)
      if (score(i, j) > score(row, column)) std::tie(row, column) = std::pair(i, j);
  std::vector<double> across(plane.row(0, row), plane.row(0, row) + columns), down(rows);
  for (Index i = 0; i < rows; ++i) down[i] = plane(0, i, column);
  const Index middle_row = rows / 2, middle_column = columns / 2;
  return {{Peak::near(across, column).position - static_cast<double>(middle_column),
           Peak::near(down, row).position - static_cast<double>(middle_row)},
          down[row],
          down[row] - std::accumulate(down.begin(), down.end(), 0.0) / static_cast<double>(rows)};
}

// Less a straight line through the neighbours of each.
std::vector<Shift> without_trend(const std::vector<Shift>& path, Index reach) {
  std::vector<Shift> rest = path;
  for (Index k = 0; k < std::ssize(path); ++k) {
    const Range near = Range{k, k + 1}.widened(reach).within({0, std::ssize(path)});
    const auto count = static_cast<double>(near.size());
    const double middle = static_cast<double>(near.begin + near.end - 1) / 2;
    const double slope = (static_cast<double>(k) - middle) * 12 / (count * (count * count - 1));
    for (Index i = near.begin; i < near.end; ++i) {
      const double weight = 1 / count + slope * (static_cast<double>(i) - middle);
      rest[k] = {rest[k].column - weight * path[i].column, rest[k].row - weight * path[i].row};
    }
  }
  return rest;
}

// The links that stand out, and after which the path stays away, added up. A trend would spread them over many views.
std::vector<Shift> lasting_jumps(const std::vector<Shift>& path) {
  constexpr Index near = 3;
  std::vector<Shift> lasting(path.size());
  for (const auto direction : {&Shift::column, &Shift::row}) {
    std::vector<double> links;
    for (Index k = 1; k < std::ssize(path); ++k) links.push_back(path[k].*direction - path[k - 1].*direction);
    if (links.empty()) continue;
    std::vector<double> sizes = running_median(links, 3 * near), places(1);
    for (Index k = 0; k < std::ssize(links); ++k) {
      places.push_back(places.back() + (links[k] -= sizes[k]));
      sizes[k] = std::abs(links[k]);
    }
    const double limit = std::max(6 * median_of(sizes), 1.0);
    const auto usual_in = [&](Range range) {
      range = range.within({0, std::ssize(places)});
      return median_of(std::vector(places.begin() + range.begin, places.begin() + range.end));
    };
    for (Index k = 1; k < std::ssize(path); ++k) {
      const bool lasts =
          sizes[k - 1] > limit && (usual_in({k, k + near}) - usual_in({k - near, k})) / links[k - 1] > 0.5;
      lasting[k].*direction = lasting[k - 1].*direction + (lasts ? links[k - 1] : 0);
    }
    // Interlaced views of a drift make a saw, whose teeth do not add up.
    const auto extent_of = [&](const std::vector<Shift>& shifts) {
      const auto [least, most] = std::ranges::minmax(shifts, {}, direction);
      return most.*direction - least.*direction;
    };
    if (extent_of(lasting) > 1.5 * extent_of(path))
      for (Shift& shift : lasting) shift.*direction = 0;
  }
  return lasting;
}

// Centroids are noisy, and a path wanders off, so each gives what it does better.
std::vector<Shift> following(const std::vector<Shift>& path, const std::vector<double>& centroids, Index reach) {
  std::vector<Shift> apart(path.size());
  for (std::size_t k = 0; k < path.size(); ++k) apart[k].column = centroids[k] - path[k].column;
  const std::vector<Shift> noise = without_trend(apart, reach);
  if (rms_of(noise).column > 1.5) return {};
  add_times(apart, 1, path);
  return difference(apart, noise);
}

}  // namespace

NeighbourChain::NeighbourChain(Arena& arena, const Shape& views, std::span<const double> angles_deg)
    : backend_(arena.backend()),
      order_(views.planes),
      smoothing_(std::clamp<Index>(std::llround(30 / typical_step(angles_deg)), 4, 1024)),
      shape_{views.planes - 1, 2 * (std::min(views.rows, views.columns) * 3 / 10) + 1,
             2 * (views.columns * 3 / 10) + 1} {
  const std::vector<double> angles = unwrapped({angles_deg.begin(), angles_deg.end()});
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](std::int32_t view) { return angles[view]; });
  device_order_ = arena.upload<std::int32_t>(views.planes, [&] { return order_; });
  correlations_ = arena.take<float>(shape_.size());
}

ChainedShifts NeighbourChain::run(View<const float> views, std::span<const double> centroids) const {
  const View<float> correlations = correlations_.view(shape_);
  backend_->map({CorrelateNeighbours{correlations, views, device_order_.data}});
  std::vector<Shift> path(1);
  std::vector<double> likeness, losses;
  for (Index pair = 0; pair < shape_.planes; ++pair) {
    const std::vector<float> plane = backend_->download(correlations.row(pair, 0), shape_.rows * shape_.columns);
    const Link link = best_link(dense_view(plane.data(), {1, shape_.rows, shape_.columns}));
    path.push_back({path.back().column + link.shift.column, path.back().row + link.shift.row});
    likeness.push_back(link.likeness);
    losses.push_back(link.loss_by_height);
  }

  // By chance, the best of many shifts gains a few times this, of the part that is noise.
  const double chance = 1 / std::sqrt(static_cast<double>(views.shape.rows * views.shape.columns));
  const double usual = median_of(likeness);
  const bool shows_height = views.shape.rows >= 6 && median_of(losses) > 6 * chance * (1 - usual) + 1e-5;
  const auto as_stored = [&](const std::vector<Shift>& by_angle) {
    std::vector<Shift> stored(by_angle.size());
    for (std::size_t k = 0; k < stored.size(); ++k)
      stored[order_[k]] = {by_angle[k].column, shows_height ? by_angle[k].row : 0};
    return stored;
  };
  std::vector<Shift> sudden = lasting_jumps(path);
  add_times(sudden, 1, without_trend(difference(path, sudden), 4));
  std::vector<double> in_order(centroids.size());
  for (std::size_t k = 0; k < in_order.size(); ++k) in_order[k] = centroids[order_[k]];
  return {as_stored(path),
          as_stored(without_trend(path, smoothing_)),
          as_stored(sudden),
          centroids.empty() ? std::vector<Shift>() : as_stored(following(path, in_order, smoothing_)),
          usual > std::min(6 * chance, 0.7),
          shows_height};
}

}  // namespace hst
