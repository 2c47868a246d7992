#include "engine/tune/unevenness.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "filters/base/quantile.hpp"

namespace hst {
namespace {

using Value = Unevenness::Value;

// It keeps the weighted mean.
void merge_into(Value& mean, const Value& more) {
  mean.weight += more.weight;
  for (int i = 0; i < 3; ++i) mean.powers[i] += (more.powers[i] - mean.powers[i]) * more.weight / mean.weight;
}

// Along parallel rays, which a fan has in several views. Empty if the scan lacks some.
std::optional<Powers> total_towards(double view, View<const float> sinogram, const EvenViews& views, const Axis& axis,
                                    const std::vector<float>& column_weights) {
  const Index count = sinogram.shape.rows;
  Powers total{};
  for (Index u = 0; u < sinogram.shape.columns; ++u) {
    const double fan = std::atan((static_cast<double>(u) - axis.center) * axis.vergence);
    const double at = view + degrees(fan) / views.step_deg, share = at - std::floor(at);
    if (!views.is_closed && (at < 0 || at > static_cast<double>(count - 1))) return std::nullopt;
    for (const Index next : {0, 1}) {
      const double p = sinogram(0, (static_cast<Index>(std::floor(at)) + next + count) % count, u);
      double term = (next == 1 ? share : 1 - share) * column_weights[u] * std::pow(std::cos(fan), 3);
      for (double& power : total) power += term *= p;
    }
  }
  return total;
}

// The mean of 3 x 3 pixels. The outermost get none.
std::vector<float> box_means(const float* image, Index side) {
  std::vector<float> means(side * side);
  for (Index i = side + 1; i < side * (side - 1) - 1; ++i)
    for (const Index row : {i - side, i, i + side}) means[i] += (image[row - 1] + image[row] + image[row + 1]) / 9;
  return means;
}

// The pixels of material that lie clear of any edge.
std::vector<bool> even_material(const float* image, Index side, double radius) {
  const std::vector<float> smooth = box_means(image, side);
  const auto slope_at = [&](Index i) {
    return std::hypot(smooth[i + 1] - smooth[i - 1], smooth[i + side] - smooth[i - side]) / 2;
  };
  const double middle = static_cast<double>(side - 1) / 2;
  std::vector<Index> inside;
  std::vector<float> values, slopes;
  for (Index row = 0; row < side; ++row)
    for (Index column = 0; column < side; ++column)
      if (std::hypot(row - middle, column - middle) < std::min(radius, middle) - 2)
        inside.push_back(row * side + column);
  std::vector<bool> is_even(side * side);
  if (inside.empty()) return is_even;
  for (const Index i : inside) values.push_back(smooth[i]), slopes.push_back(slope_at(i));

  // Half of the attenuation is in pixels below this level.
  std::ranges::sort(values, std::greater<>());
  double rest = std::accumulate(values.begin(), values.end(), 0.0) / 2;
  auto level = values.begin();
  while (level + 1 != values.end() && (rest -= *level) > 0) ++level;
  const float steep = std::max(0.01F * *level, 3 * quantile_of(slopes, 0.35));
  std::vector<float> is_level(side * side);
  for (const Index i : inside) is_level[i] = smooth[i] > *level / 3 && slope_at(i) < steep ? 1 : 0;
  const std::vector<float> shares = box_means(is_level.data(), side);
  for (const Index i : inside) is_even[i] = shares[i] > 0.99F;
  return is_even;
}

// Takes the pixels that are joined to this one out of `is_left`.
std::vector<Index> take_region(std::vector<bool>& is_left, Index first, Index side) {
  std::vector<Index> region{first};
  is_left[first] = false;
  for (std::size_t done = 0; done < region.size(); ++done)
    for (const Index step : {Index{1}, Index{-1}, side, -side})
      if (const Index next = region[done] + step; is_left[next]) is_left[region.emplace_back(next)] = false;
  return region;
}

}  // namespace

Unevenness::Unevenness(const std::vector<std::vector<Value>>& groups) {
  Value all;
  for (const std::vector<Value>& group : groups)
    for (const Value& value : group) merge_into(all, value);
  mean_ = all.powers;
  for (const std::vector<Value>& group : groups) {
    Value mean;
    for (const Value& value : group) merge_into(mean, value);
    for (const Value& value : group)
      for (int i = 0; i < 3; ++i)
        for (int j = 0; j < 3; ++j)
          covariance_[i][j] +=
              value.weight / all.weight * (value.powers[i] - mean.powers[i]) * (value.powers[j] - mean.powers[j]);
  }
}

double Unevenness::operator()(double square, double cube) const {
  const auto of = [&](const Powers& powers) { return powers[0] + square * powers[1] + cube * powers[2]; };
  const double variance = of({of(covariance_[0]), of(covariance_[1]), of(covariance_[2])});
  return variance > 0 ? variance / (of(mean_) * of(mean_)) : 0;
}

Unevenness unevenness_of_totals(View<const float> sinogram, const EvenViews& views, const Axis& axis,
                                const std::vector<float>& column_weights) {
  // Sectors of a few degrees have far less noise than a view.
  constexpr double sector_deg = 6;
  std::map<Index, Value> sectors;
  const auto count = static_cast<double>(sinogram.shape.rows);
  for (Index k = 0; k < (views.is_closed ? sinogram.shape.rows / 2 : sinogram.shape.rows); ++k)
    for (int side = 0; side < (views.is_closed ? 2 : 1); ++side)
      if (const auto total = total_towards(k + side * count / 2, sinogram, views, axis, column_weights))
        merge_into(sectors[static_cast<Index>(k * views.step_deg / sector_deg)], {*total, 1});
  if (sectors.size() < 8) return Unevenness();
  std::vector<Value> values;
  values.reserve(sectors.size());
  for (const auto& sector : sectors) values.push_back(sector.second);
  return Unevenness({values});
}

Unevenness unevenness_of_material(View<const float> slices, double radius) {
  const Index side = slices.shape.columns, block = std::max<Index>(side / 16, 2);
  std::vector<bool> is_left = even_material(slices.data, side, radius);
  std::vector<std::vector<Value>> regions;
  for (Index first = 0; first < side * side; ++first) {
    if (!is_left[first]) continue;
    // Blocks have far less noise than pixels, and the noise would favour a polynomial that lessens it.
    std::map<Index, Value> blocks;
    const std::vector<Index> region = take_region(is_left, first, side);
    for (const Index i : region)
      merge_into(blocks[i / side / block * side + i % side / block],
                 {{slices(0, 0, i), slices(1, 0, i), slices(2, 0, i)}, 1});
    if (std::ssize(region) < std::max<Index>(4 * block * block, 64)) continue;
    regions.emplace_back();
    for (const auto& one : blocks) regions.back().push_back(one.second);
  }
  return Unevenness(regions);
}

}  // namespace hst
