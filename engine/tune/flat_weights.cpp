#include "engine/tune/flat_weights.hpp"

#include <algorithm>

#include "filters/base/quantile.hpp"
#include "filters/stages/correct.hpp"
#include "filters/stages/dynamic_flats.hpp"

namespace hst {

FlatWeightFit::Bends FlatWeightFit::Run::bends_of(const std::vector<float>& cells) const {
  Bends bends{};
  for (Index i = 0; i < run_length; ++i)
    bends[i] = cells[first + i] - 2 * cells[first + i + lag] + cells[first + i + 2 * lag];
  return bends;
}

float FlatWeightFit::product_of_bends(const Bends& one, const Bends& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0F);
}

FlatWeightFit::FlatWeightFit(View<const float> components, const CellGrid& grid) {
  for (Index j = 0; j < components.shape.planes; ++j)
    components_.push_back(grid.means([&](Index i) { return components.row(j, grid.rows[i]); }));
  const Index rows = std::ssize(grid.rows);
  const auto add_runs = [&](Index down, Index across) {
    const Index span = grid.columns - 2 * across;
    for (Index row = 0; row + 2 * down < rows && span >= run_length; ++row)
      for (Index i = 0, count = ceil_div(span, run_length); i < count; ++i)
        runs_.push_back(
            {row * grid.columns + std::min(i * run_length, span - run_length), down * grid.columns + across});
  };
  for (const Index lag : {1, 4, 12}) add_runs(lag, 0);
  for (const Index lag : {1, 4, 16, 64}) add_runs(0, lag);
  for (const Run& run : runs_)
    for (std::size_t i = 0, first = bends_.size(); i < components_.size(); ++i) {
      bends_.push_back(run.bends_of(components_[i]));
      for (std::size_t j = 0; j <= i; ++j) products_.push_back(product_of_bends(bends_.back(), bends_[first + j]));
    }
}

std::vector<float> FlatWeightFit::flat_of(const Vector& weights) const {
  std::vector<float> flat(components_.front().size(), 1);
  for (std::size_t j = 0; j < components_.size(); ++j)
    std::ranges::transform(
        flat, components_[j], flat.begin(),
        [weight = static_cast<float>(weights[j])](float sum, float one) { return sum + weight * one; });
  for (float& share : flat) share = std::max(share, least_flat_share);
  return flat;
}

// Least squares, with weights from the last step's misfits.
Vector FlatWeightFit::step_for(const std::vector<float>& logarithms, bool is_near) const {
  const std::size_t count = components_.size();
  std::vector<float> some;
  for (std::size_t i = 0; i < runs_.size(); i += 7) {
    const Bends own = runs_[i].bends_of(logarithms);
    some.push_back(product_of_bends(own, own));
  }
  const float noise = quantile_of(std::move(some), 0.05) + 1e-8F;

  Vector sums(count * (count + 1) / 2), right_side(count);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const Bends own = runs_[i].bends_of(logarithms);
    // From afar, the sharper weights would heed only runs that the components miss.
    const double share = noise / (product_of_bends(own, own) + noise), weight = is_near ? share * share : share;
    for (std::size_t j = 0; j < count; ++j) right_side[j] += weight * product_of_bends(own, bends_[i * count + j]);
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += weight * products_[i * sums.size() + j];
  }
  SmallMatrix normal(count, Vector(count));
  for (std::size_t i = 0, at = 0; i < count; ++i)
    for (std::size_t j = 0; j <= i; ++j) normal[i][j] = normal[j][i] = sums[at++];
  return solved(std::move(normal), std::move(right_side));
}

Vector FlatWeightFit::weights_of(std::vector<float> cells, const Vector& taken) const {
  Vector weights = taken;
  if (runs_.empty()) return weights;
  std::ranges::transform(cells, flat_of(taken), cells.begin(), std::multiplies<>());
  constexpr int far_rounds = 3, most_rounds = 14;
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<float> logarithms = flat_of(weights);
    std::ranges::transform(cells, logarithms, logarithms.begin(),
                           [](float value, float flat) { return logarithm(std::max(value / flat, min_transmission)); });
    const Vector step = step_for(logarithms, round >= far_rounds);
    std::ranges::transform(weights, step, weights.begin(), std::plus<>());
    if (round > far_rounds && dot_product(step, step) < 1e-4) break;
  }
  return weights;
}

}  // namespace hst
