#include "engine/tune/flat_weights.hpp"

#include <algorithm>
#include <array>

#include "filters/base/quantile.hpp"
#include "filters/stages/correct.hpp"
#include "filters/stages/dynamic_flats.hpp"

namespace hst {
namespace {

// Of the differences of two images. Four sums side by side let the loop vectorise.
template <Index length>
float product_of_differences(const float* one, const float* other, Index lag) {
  std::array<float, 4> sums{};
  for (Index i = 0; i < length; i += 4)
    for (Index lane = 0; lane < 4; ++lane)
      sums[lane] += (one[i + lane] - one[i + lane + lag]) * (other[i + lane] - other[i + lane + lag]);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

}  // namespace

FlatWeightFit::FlatWeightFit(View<const float> components, const CellGrid& grid) {
  for (Index j = 0; j < components.shape.planes; ++j)
    components_.push_back(grid.means([&](Index i) { return components.row(j, grid.rows[i]); }));
  const Index rows = std::ssize(grid.rows);
  const auto add_runs = [&](Index down, Index across) {
    const Index span = grid.columns - across;
    for (Index row = 0; row + down < rows && span >= run_length; ++row)
      for (Index i = 0, count = ceil_div(span, run_length); i < count; ++i)
        runs_.push_back(
            {row * grid.columns + std::min(i * run_length, span - run_length), down * grid.columns + across});
  };
  for (const Index lag : {1, 4, 16}) add_runs(lag, 0);
  for (const Index lag : {1, 4, 16, 64}) add_runs(0, lag);
  for (const Run& run : runs_)
    for (std::size_t i = 0; i < components_.size(); ++i)
      for (std::size_t j = 0; j <= i; ++j)
        products_.push_back(
            product_of_differences<run_length>(&components_[i][run.first], &components_[j][run.first], run.lag));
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
  std::vector<float> misfits(runs_.size()), some;
  std::ranges::transform(runs_, misfits.begin(), [&](const Run& run) {
    return product_of_differences<run_length>(&logarithms[run.first], &logarithms[run.first], run.lag);
  });
  for (std::size_t i = 0; i < misfits.size(); i += 7) some.push_back(misfits[i]);
  const float noise = quantile_of(std::move(some), 0.1) + 1e-7F;

  Vector sums(count * (count + 1) / 2), right_side(count);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const Run& run = runs_[i];
    // From afar, the sharper weights would heed only runs that the components miss.
    const double share = noise / (misfits[i] + noise), weight = is_near ? share * share : share;
    for (std::size_t j = 0; j < count; ++j)
      right_side[j] +=
          weight * product_of_differences<run_length>(&logarithms[run.first], &components_[j][run.first], run.lag);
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
  constexpr int most_far_rounds = 8, near_rounds = 2;
  for (int round = 0, last_far = most_far_rounds - 1; round <= last_far + near_rounds; ++round) {
    std::vector<float> logarithms = flat_of(weights);
    std::ranges::transform(cells, logarithms, logarithms.begin(),
                           [](float value, float flat) { return logarithm(std::max(value / flat, min_transmission)); });
    const Vector step = step_for(logarithms, round > last_far);
    std::ranges::transform(weights, step, weights.begin(), std::plus<>());
    if (dot_product(step, step) < 0.01) last_far = std::min(last_far, round);
  }
  return weights;
}

}  // namespace hst
