// Poses, what a box reaches, and the driver of the projectors.
#include "filters/base/ranges.hpp"
#include "filters/project/driver.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tools/bench/reference.hpp"

namespace hst::test {
namespace {

double between(std::mt19937& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

std::vector<double> steps_over(double range_deg, Index count) {
  std::vector<double> angles(count);
  for (Index k = 0; k < count; ++k) angles[k] = 10 + range_deg * k / count;
  return angles;
}

// Every other is upright, and they go through cones, helices and both.
Axis random_axis(std::mt19937& random, unsigned number, double center, double center_row) {
  const double leans = number % 2;
  return {center + between(random, -3, 3),
          center_row + between(random, -3, 3),
          leans * between(random, -40, 40),
          leans * between(random, -20, 20),
          number % 8 < 6 ? 1 / between(random, 160, 500) : 0,
          number % 8 >= 4 ? between(random, -15, 15) : 0};
}

TEST_CASE("poses follow the formulas of the manual") {
  const unsigned number = GENERATE(range(0U, 24U));
  std::mt19937 random(number);
  const Axis axis = random_axis(random, number, 50, 40);
  const std::vector angles{0.0, between(random, -720, 720)};
  const double x = between(random, -50, 50), y = between(random, -50, 50), z = between(random, -50, 50);
  const auto [u, v] = reference::detector_position(axis, angles[1], x, y, z + reference::lift(axis, angles, 1));
  const Pose pose = Geometry({100, 100, axis}, angles).pose(1);
  CHECK_THAT(pose.u(x, y, z) / pose.w(x, y, z), WithinAbs(u, 1e-9));
  CHECK_THAT(pose.v(x, y, z) / pose.w(x, y, z), WithinAbs(v, 1e-9));
}

TEST_CASE("a box reaches the rows that its corners fall on, and in an orbit no others") {
  const unsigned number = GENERATE(range(0U, 32U));
  std::mt19937 random(number);
  Axis axis = random_axis(random, number, 50, 200);
  if (number >= 24) axis.vergence = axis.pitch = 0;
  const Geometry geometry({400, 100, axis}, steps_over(720, 1440));
  const double bottom = between(random, -60, 40);
  const Box box{Grid::centred(99).part({random_between(random, 0, 60), 70}, {random_between(random, 0, 80), 90}),
                bottom, bottom + 20};
  const Range positions = Range{0, 720}.shifted(random_between(random, 0, 720));
  Range close{400, 0};
  for (const Index k : positions_in(positions))
    for (int corner = 0; corner < 8; ++corner) {
      const double x = box.grid.x(corner % 2 * (box.grid.columns - 1)),
                   y = box.grid.y(corner / 2 % 2 * (box.grid.rows - 1)), z = corner < 4 ? box.bottom : box.top;
      const double v = geometry.pose(k).v(x, y, z) / geometry.pose(k).w(x, y, z);
      close = span_of(close, rows_between(v, v, 0, 400));
    }
  CHECK(geometry.rows_reached(box, positions).contains(close));
  if (axis.is_orbit()) CHECK(close.widened(1).contains(geometry.rows_reached(box, positions)));
}

TEST_CASE("a box in a helix reaches only the projections that pass it") {
  // Height z is at row z + k - 40 of 20.
  const Geometry helix({20, 32, {.center = 15.5, .center_row = 9.5, .pitch = 10}}, steps_over(3600, 100));
  for (const Index k : positions_in({0, 100}))
    CHECK(helix.reaches({Grid::centred(32), 0.2, 4.2}, {k, k + 1}) == Range{35, 60}.contains(k));
  CHECK_FALSE(helix.reaches({Grid::centred(32), 500, 504}, {0, 100}));
}

TEST_CASE("the turns of a helix, and the two ends of a ray, share one weight") {
  const unsigned number = GENERATE(range(0U, 40U));
  std::mt19937 random(number);
  const bool opposites = number % 4 != 0;
  const Axis axis{50,
                  14,
                  opposites ? 0.0 : 10.0,
                  between(random, -2, 2),
                  number % 2 / 250.0,
                  (number % 3 == 0 ? -1 : 1) * between(random, 3, opposites ? 44 : 22)};
  const Geometry helix({30, 100, axis}, steps_over(7200, 1000));
  const TurnSharing sharing = helix.sharing({0, 29, opposites}, {Grid::centred(51), -400, 400}, 0);
  const double x = between(random, -25, 25), y = between(random, -25, 25),
               z = between(random, -9, 9) * std::abs(axis.pitch) * 0.9;
  const double first = between(random, 0, 360);
  const auto [across, up, ahead] = reference::in_beam({}, first, x, y, 0);
  const double opposite = first + 180 - 2 * degrees(std::atan(across * axis.vergence / (1 + ahead * axis.vergence)));
  double sum = 0;
  for (const double start : {first, opposite})
    for (int turn = -1; turn <= 20; ++turn) {
      const double angle = start + 360 * turn;
      const Pose pose = helix.pose_at(angle);
      const double w = pose.w(x, y, z);
      if (helix.turn_at(angle) > 0 && helix.turn_at(angle) < helix.turns())
        sum += sharing.share<float>(helix.turn_at(angle), pose.u(x, y, z) / w, pose.v(x, y, z) / w, w);
    }
  CHECK_THAT(sum, WithinAbs(1, 2e-3));
}

TEST_CASE("every projector sums a cone or a helix as the manual defines it") {
  const unsigned number = GENERATE(range(0, random_cases(24)));
  std::mt19937 random(number);
  const Symmetry symmetry =
      number % 8 >= 4 ? Symmetry{} : std::array<Symmetry, 3>{{{4, 1}, {2, 1}, {2, 2}}}[number % 3];
  const Index groups = random_between(random, 1, number == 4 ? 600 : 40), side = random_between(random, 9, 70),
              step = number % 5 / 4 + 1;
  const Shape shape{groups * symmetry.members, random_between(random, 8, 50), random_between(random, 20, 70)};
  const Axis axis = random_axis(random, number, shape.columns / 2.0, shape.rows / 2.0);
  std::vector<double> angles = steps_over(number % 8 >= 4 ? 1000 : 77, groups);
  for (Index k = groups; k < shape.planes; ++k) angles.push_back(angles[k - groups] + 90 * symmetry.quarters);
  std::vector<Plane> planes = centred_planes(axis, random_between(random, 1, 40));
  for (Plane& plane : planes) plane.z *= static_cast<double>(step);
  const Grid grid = Grid::centred(side);
  const std::vector<float> values = white_noise(shape.size(), number);
  std::vector<double> want;
  for (const Plane& plane : planes)
    for (Index i = 0; i < side * side; ++i)
      want.push_back(reference::backprojected(dense_view(values.data(), shape), shape, angles, plane, grid.x(i % side),
                                              grid.y(i / side)));

  for (const auto& variant : backend_variants())
    for (const Projector projector : {Projector::exact, Projector::texture}) {
      if (projector == Projector::texture && !is_gpu_run()) continue;
      BackprojectorSpec spec{projector, shape, std::ssize(planes)};
      if (projector == Projector::texture) spec.symmetry = symmetry;
      spec.burst = number % 2 == 0 ? 8 : 512;
      spec.max_texture_side = number % 3 == 0 ? 16 : 32768;
      const OnDevice<float> projections(shape, values), volume({spec.planes, side, side}, NAN);
      Arena arena(*variant);
      ProjectorDriver(arena, {{shape.rows, shape.columns, axis}, angles}, spec)
          .run({projections.view(), positions_in({0, shape.planes})}, {grid, planes, volume.view()}, false);
      variant->wait();
      CAPTURE(number, variant->device().model, projector);
      CHECK(relative_error(volume.values(), want) < (projector == Projector::exact ? 2e-5 : 8e-3));
    }
}

// Backprojects ones from a helix, so that each voxel gets the sum of its views' shares.
std::vector<float> summed_shares(Projector projector, const Shape& shape, const Axis& axis, double range_deg,
                                 Index depth, Index side) {
  const std::vector<Plane> planes = centred_planes(axis, depth);
  const OnDevice<float> projections(shape, 1.0F), volume({depth, side, side}, NAN);
  Arena arena(backend());
  ProjectorDriver(arena, {{shape.rows, shape.columns, axis}, steps_over(range_deg, shape.planes)},
                  {projector, shape, depth}, TurnWindow{0, shape.rows - 1.0})
      .run({projections.view(), positions_in({0, shape.planes})}, {Grid::centred(side), planes, volume.view()}, false);
  return volume.values();
}

TEST_CASE_IF(is_gpu_run(), shares_by_corner,
             "the texture projector's shares in a narrow cone are those of the exact one", "") {
  const Axis axis{.center = 39.2, .center_row = 19.5, .vergence = 1.0 / 810, .pitch = GENERATE(11.0, -37.0, 66.0)};
  const auto sums_by = [&](Projector projector) { return summed_shares(projector, {700, 40, 80}, axis, 1400, 21, 50); };
  const std::vector<float> exact = sums_by(Projector::exact);
  CHECK_THAT(exact[(10 * 50 + 25) * 50 + 25], WithinRel(90.0, 0.01));  // The views of half a turn.
  CHECK(relative_error(sums_by(Projector::texture), exact) < 2e-3);
}

TEST_CASE_IF(is_gpu_run(), shares_at_the_end, "so they are where the helix ends, and directions fade out", "[bulky]") {
  const Axis axis{.center = 119.2, .center_row = 13.5, .vergence = 1.0 / 810, .pitch = GENERATE(5.0, -21.0)};
  const auto sums_by = [&](Projector projector) { return summed_shares(projector, {90, 28, 240}, axis, 720, 70, 160); };
  const std::vector<float> exact = sums_by(Projector::exact), texture = sums_by(Projector::texture);
  float worst = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) worst = std::max(worst, std::abs(texture[i] - exact[i]));
  CHECK(worst < 0.25);  // One view's whole share is 1.
}

TEST_CASE("the driver backprojects any poses, from a band of rows") {
  // Bilinear sampling of a linear image is exact, so the sum is known wherever the poses point.
  std::mt19937 random(3);
  const Shape band{5, 40, 60};
  constexpr Index first_row = 30;
  const auto image = [](Index k, double u, double v) { return (k + 1) * 0.1 * u - 0.3 * v + k; };
  std::vector<float> values;
  std::vector<Pose> poses;
  for (Index k = 0; k < band.planes; ++k) {
    for (Index i = 0; i < band.rows * band.columns; ++i)
      values.push_back(static_cast<float>(image(k, i % 60, first_row + Index{i / 60})));
    Pose& pose = poses.emplace_back(
        Pose::of({between(random, 28, 32), between(random, 48, 52), 10, 3}, between(random, 0, 360)));
    pose.w = {0.002, -0.001, 0.003, 1};
  }
  const Grid grid = Grid::centred(15);
  const std::vector<Plane> planes = centred_planes({}, 4);
  std::vector<double> want;
  for (const Plane& plane : planes)
    for (Index i = 0; i < grid.rows * grid.columns; ++i) {
      const double x = grid.x(i % 15), y = grid.y(i / 15), z = plane.z;
      double& sum = want.emplace_back(7);
      for (Index k = 0; k < band.planes; ++k)
        sum += 2 * image(k, poses[k].u(x, y, z) / poses[k].w(x, y, z), poses[k].v(x, y, z) / poses[k].w(x, y, z)) /
               std::pow(poses[k].w(x, y, z), 2);
    }

  const OnDevice<float> projections(band, values), volume({4, 15, 15}, 7.0F);
  Arena arena(backend());
  ProjectorDriver(arena, Geometry(100, poses), {.projections = band, .planes = 4})
      .run({projections.view(), positions_in({0, 5}), first_row}, {grid, planes, volume.view()}, true, 2);
  CHECK(relative_error(volume.values(), want) < 1e-6);
}

}  // namespace
}  // namespace hst::test
