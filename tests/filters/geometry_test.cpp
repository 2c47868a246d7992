// Poses, what a box reaches, and the driver of the projectors.
#include "filters/base/ranges.hpp"
#include "filters/project/driver.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

double between(std::mt19937& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

TEST_CASE("an orbit's poses follow the formulas of the manual") {
  std::mt19937 random(GENERATE(range(0U, 20U)));
  const Axis axis{between(random, 0, 99), between(random, 0, 99), between(random, -60, 60), between(random, -40, 40)};
  const double angle = between(random, -720, 720), x = between(random, -50, 50), y = between(random, -50, 50),
               z = between(random, -50, 50);
  const double theta = radians(angle), tilt = radians(axis.tilt_deg), roll = radians(axis.roll_deg);
  const double a = x * std::cos(theta) + y * std::sin(theta);
  const double b = (y * std::cos(theta) - x * std::sin(theta)) * std::sin(tilt) + z * std::cos(tilt);
  const Pose pose = Geometry({100, 100, axis}, {0, angle}).pose(1);
  CHECK_THAT(pose.u(x, y, z), WithinAbs(axis.center + a * std::cos(roll) - b * std::sin(roll), 1e-9));
  CHECK_THAT(pose.v(x, y, z), WithinAbs(axis.center_row + a * std::sin(roll) + b * std::cos(roll), 1e-9));
  CHECK(pose.w(x, y, z) == 1);
}

TEST_CASE("a full orbit reaches the rows that its poses do") {
  std::mt19937 random(GENERATE(range(0U, 20U)));
  std::vector<double> angles(720);
  for (Index k = 0; k < 720; ++k) angles[k] = k / 2.0;
  const Geometry orbit({400, 100, {50, between(random, 150, 250), between(random, -60, 60), between(random, -20, 20)}},
                       angles);
  std::vector<Pose> poses;
  for (const Index k : positions_in({0, 720})) poses.push_back(orbit.pose(k));
  const double bottom = between(random, -60, 40);
  const Box box{Grid::centred(99).part({random_between(random, 0, 60), 70}, {random_between(random, 0, 80), 90}),
                bottom, bottom + 20};
  const Reach wide = orbit.reach(box), close = Geometry(400, poses).reach(box);
  CHECK((wide.rows.contains(close.rows) && close.rows.widened(1).contains(wide.rows)));
  CHECK((wide.projections == Range{0, 720} && close.projections == wide.projections));
}

TEST_CASE("a box in a helix reaches only the projections that pass it") {
  std::vector<Pose> poses;  // Height z is at row 9.5 + z - (k - 50) of 20.
  for (const Index k : positions_in({0, 100})) poses.push_back(Pose::of({15.5, 59.5 - k}, 7.0 * k));
  const Geometry helix(20, poses);
  CHECK(helix.reach({Grid::centred(32), 0.2, 4.2}).projections == Range{40, 65});
  CHECK(helix.reach({Grid::centred(32), 500, 504}).projections.empty());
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
        sum += 2 * image(k, poses[k].u(x, y, z) / poses[k].w(x, y, z), poses[k].v(x, y, z) / poses[k].w(x, y, z));
    }

  const OnDevice<float> projections(band, values), volume({4, 15, 15}, 7.0F);
  Arena arena(backend());
  ProjectorDriver(arena, Geometry(100, poses), {.projections = band})
      .run({projections.view(), positions_in({0, 5}), first_row}, {grid, planes, volume.view()}, true, 2);
  CHECK(relative_error(volume.values(), want) < 1e-6);
}

}  // namespace
}  // namespace hst::test
