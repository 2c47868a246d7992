#include "filters/axis/sharpness.hpp"

#include <algorithm>

#include "filters/axis/sharpness_ops.hpp"

namespace hst {

Sharpness::Sharpness(Arena& arena, const Grid& grid, Index most_planes, double radius, Gradient gradient)
    : backend_(arena.backend()),
      grid_(grid),
      radius_(radius),
      gradient_(gradient),
      scratch_(arena.take<float>(2 * most_planes * grid.rows * grid.columns)),
      statistics_(arena.take<Statistics>(most_planes)) {}

std::vector<double> Sharpness::scores(View<const float> slices) const {
  const Index count = slices.shape.planes;
  const View<float> both = scratch_.view({2 * count, grid_.rows, grid_.columns});
  const View<float> first = both.planes({0, count}), second = both.planes({count, 2 * count});
  const auto reduced = [&](View<const float> values) {
    backend_->statistics(values, statistics_.data);
    return backend_->download(statistics_.data, count);
  };
  backend_->map({Blur{first, slices, false}});
  backend_->map({Blur{second, first, true}});
  float peak = FLT_MIN;
  for (const Statistics& plane : reduced(second)) peak = std::max({peak, -plane.min, plane.max});

  const bool squared = gradient_ == Gradient::squared;
  const View<float> steepness = first.rows(Range{0, grid_.rows - 1}).columns({0, grid_.columns - 1});
  backend_->map({Steepness{steepness, second, grid_, static_cast<float>(radius_), squared, 1 / peak}});
  std::vector<double> scores;
  for (const Statistics& plane : reduced(steepness)) scores.push_back(plane.mean() * std::pow(peak, squared ? 2 : 1));
  return scores;
}

}  // namespace hst
