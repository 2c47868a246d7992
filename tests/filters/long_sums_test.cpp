// Faults that show only once a kernel's sum is long enough.
#include <numeric>

#include "filters/integrate/job.hpp"
#include "filters/project/backprojector.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tools/bench/reference.hpp"

namespace hst::test {

TEST_CASE("a segment's sum keeps terms that are each too small to change it", "[images]") {
  using namespace integration;
  // After the 1, a plain sum in single precision drops every term that goes to the same accumulator.
  constexpr float tiny = 5.9e-8F;
  std::vector<float> values(longest_segment, tiny);
  values[0] = 1;
  std::vector<std::uint16_t> at(longest_segment);
  for (int i = 0; i < longest_segment; ++i)
    at[i] = static_cast<std::uint16_t>(i / tile_columns * tile_pitch + i % tile_columns);

  const Shape one{1, 1, 1}, entries{1, 1, longest_segment};
  const OnDevice<float> frame({1, longest_segment / tile_columns, tile_columns}, values), coefficients(entries, 1.0F);
  const OnDevice<std::uint16_t> places(entries, at);
  const OnDevice<TableTile> tiles(one, TableTile{0, 0, 0, 1});
  const OnDevice<Segment> segments(one, Segment{0, longest_segment, 0});
  const OnDevice<std::int32_t> first_partials({1, 1, 2}, std::vector<std::int32_t>{0, 1});
  const OnDevice<Terms> partials(one, Terms{});
  for (const auto& variant : backend_variants()) {
    const OnDevice<float> sum(one, NAN);
    variant->integrate({.frames = frame.view(),
                        .dark = nullptr,
                        .norm = nullptr,
                        .rule = {},
                        .empty = 0,
                        .tile_count = 1,
                        .segment_count = 1,
                        .bins = 1,
                        .tiles = tiles.data(),
                        .segments = segments.data(),
                        .places = places.data(),
                        .coefficients = coefficients.data(),
                        .first_partials = first_partials.data(),
                        .partials = partials.data(),
                        .out = {.sum_data = sum.data()}});
    CHECK(std::abs(sum.values()[0] - std::accumulate(values.begin(), values.end(), 0.0)) < 3e-7);
  }
}

// The kernel then refills its shared table of directions, and racecheck sees whether it waits for all warps first.
TEST_CASE("a burst may hold more projections than a block has threads") {
  const Shape shape{600, 4, 20}, slice{1, 16, 16};
  const std::vector<float> values = white_noise(shape.size(), 3);
  std::vector<double> angles(shape.planes), want;
  std::iota(angles.begin(), angles.end(), 0.5);
  const Grid grid = Grid::centred(slice.columns);
  const std::vector<Plane> planes{{{9.3, 1.5, 10}}};
  for (Index i = 0; i < grid.rows; ++i)
    for (Index j = 0; j < grid.columns; ++j)
      want.push_back(
          reference::backprojected(dense_view(values.data(), shape), shape, angles, planes[0], grid.x(j), grid.y(i)));

  const Projector projector = backend().device().is_gpu ? Projector::texture : Projector::exact;
  BackprojectorSpec spec{.projector = projector, .projections = shape, .planes = 1};
  spec.burst = shape.planes;
  const OnDevice<float> projections(shape, values), volume(slice, NAN);
  backend().make_backprojector(spec)->run({projections.view(), angles, grid, planes, volume.view()});
  CHECK(relative_error(volume.values(), want) < 8e-3);  // The texture unit's weights have 8 bits.
}

}  // namespace hst::test
