#include <algorithm>

#include "filters/project/backprojector.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tools/bench/reference.hpp"

namespace hst::test {
namespace {

// A backprojection of white noise, with everything on the host.
struct Problem {
  Shape shape;
  std::vector<double> angles;
  Grid grid;
  std::vector<Plane> planes;
  std::vector<float> values = white_noise(shape.size(), 7);

  Shape volume_shape() const { return {std::ssize(planes), grid.rows, grid.columns}; }

  std::vector<double> expected() const {
    std::vector<double> volume;
    for (const Plane& plane : planes)
      for (Index i = 0; i < grid.rows; ++i)
        for (Index j = 0; j < grid.columns; ++j)
          volume.push_back(plane.weight * reference::backprojected(dense_view(values.data(), shape), shape, angles,
                                                                   plane, grid.left + j * grid.step_x,
                                                                   grid.top - i * grid.step_y));
    return volume;
  }

  std::vector<float> run(Backend& on, BackprojectorSpec spec, float before = NAN, float norm_factor = 1) const {
    spec.projections = {shape.planes + 3, shape.rows + 2, shape.columns + 1};  // A job may be smaller than planned.
    spec.planes = std::ssize(planes);
    const OnDevice<float> projections(shape, values), volume(volume_shape(), before);
    on.make_backprojector(spec)->run(
        {projections.view(), angles, grid, planes, volume.view(), !std::isnan(before), norm_factor});
    return volume.values();
  }
};

std::vector<double> random_angles(std::mt19937& random, Index count) {
  std::vector<double> angles(count);
  for (double& angle : angles) angle = static_cast<double>(random_between(random, -36000, 72000)) / 100;
  angles[0] = 90.0 * random_between(random, 0, 3);  // Where a cosine is 1, windows are at their tightest.
  return angles;
}

std::vector<Plane> stack(const Axis& axis, Index count, double first, double step = 1) {
  std::vector<Plane> planes;
  planes.reserve(count);
  for (Index s = 0; s < count; ++s) planes.push_back({axis, first + s * step});
  return planes;
}

Problem upright_problem(std::mt19937& random, Index slices, Index width, Index angles) {
  const Grid whole = Grid::centred(width + 9);
  const Grid grid = whole.part({random_between(random, 0, 4), width + 5}, {random_between(random, 0, 8), width + 9});
  const Axis axis{static_cast<double>(random_between(random, 0, 10 * width - 1)) / 10};
  return {{angles, slices, width}, random_angles(random, angles), grid, stack(axis, slices, 0)};
}

struct Method {
  BackprojectorSpec spec;
  double tolerance;
};

// Float rounding; 11 bits of data and weights; the texture unit's 8-bit weights.
constexpr double exact_tolerance = 2e-5, tensor_tolerance = 5e-4, texture_tolerance = 8e-3;

std::vector<Method> methods(bool upright) {
  std::vector<Method> all{{{.projector = Projector::exact, .upright = upright}, exact_tolerance}};
  const DeviceInfo& device = backend().device();
  if (device.is_gpu) all.push_back({{.projector = Projector::texture, .upright = upright}, texture_tolerance});
  if (upright && device.compute_capability >= 80)
    for (const bool portable : {false, true})
      all.push_back({{.projector = Projector::tensor, .upright = true, .portable = portable}, tensor_tolerance});
  return all;
}

void check_all_methods(const Problem& problem, bool upright) {
  const std::vector<double> want = problem.expected();
  for (const auto& variant : backend_variants())
    for (const Method& method : methods(upright)) {
      CAPTURE(variant->device().model, method.spec.projector, method.spec.portable);
      CHECK(relative_error(problem.run(*variant, method.spec), want) < method.tolerance);
    }
}

TEST_CASE("a voxel falls where the geometry's worked example says") {
  const Axis axis{63.5, 31.5, 20, 5};
  const PlaneMap map = PlaneMap::of({axis, 3});
  const double across = Direction::at(30).across(10, -4), along = Direction::at(30).along(10, -4);
  const auto [u, v] = reference::detector_position(axis, 30, 10, -4, 3);
  for (const double column : {u, map.u(across, along)}) CHECK_THAT(column, WithinAbs(70.14152, 1e-5));
  for (const double row : {v, map.v(across, along)}) CHECK_THAT(row, WithinAbs(32.00495, 1e-5));
}

TEST_CASE("upright backprojection matches the definition for any number of slices") {
  const Index slices = GENERATE(1, 3, 5, 16, 17, 33, 64, 70, 135);
  std::mt19937 random(slices);
  const Index width = random_between(random, 20, 60), angles = random_between(random, 1, 45);
  CAPTURE(slices, width, angles);
  check_all_methods(upright_problem(random, slices, width, angles), true);
}

TEST_CASE("upright backprojection is precise far from the axis of a wide detector, and zero beyond it") {
  const Index slices = GENERATE(1, 40);
  std::mt19937 random(5);
  const Grid corner = Grid::centred(8000).part({300, 340}, {7000, 7030});
  check_all_methods({{13, slices, 8000}, random_angles(random, 13), corner, stack({4100.3}, slices, 0)}, true);
}

TEST_CASE("neighbouring angles, which share a sparse product, up to the widest gap between them", "[sparse]") {
  const Index slices = GENERATE(17, 70, 135);
  const double gap = GENERATE(0.05, -2.0, 2.0);
  std::mt19937 random(slices);
  Problem problem = upright_problem(random, slices, 50, slices == 17 ? 301 : 40);
  if (slices == 70)
    problem = {{61, slices, 4000},
               random_angles(random, 61),
               Grid::centred(4400).part({4200, 4250}, {150, 190}),
               stack({1980.3}, slices, 0)};
  // A tile is widest at 56 degrees, and a patch at 45.
  for (std::size_t k = 1; k < problem.angles.size(); k += 2) {
    if (k % 3 == 0) problem.angles[k - 1] = (k % 4 == 1 ? 45 : 56.9) + 90.0 * random_between(random, 0, 3);
    problem.angles[k] = problem.angles[k - 1] + gap * 0.9999;
  }
  check_all_methods(problem, true);
}

TEST_CASE("more projections than a texture has layers, or a tensor launch takes", "[bulky]") {
  std::mt19937 random(6);
  check_all_methods({{4101, 1, 9}, random_angles(random, 4101), Grid::centred(7), stack({4.2}, 1, 0)}, true);
}

TEST_CASE("tilted and rolled backprojection matches the definition on any region") {
  const int seed = GENERATE(range(0, random_cases(8)));
  std::mt19937 random(seed);
  const Shape shape{random_between(random, 1, seed == 2 ? 150 : 30), random_between(random, 10, 50),
                    random_between(random, 20, 50)};
  const Axis axis{shape.columns / 2.0 + 1.7, shape.rows / 2.0 - 0.4,
                  static_cast<double>(random_between(random, -50, 50)),
                  seed % 2 == 0 ? 0 : static_cast<double>(random_between(random, -20, 20))};
  const Grid grid{random_between(random, 3, 40), random_between(random, 3, 40), -17.25, 12.5,
                  seed % 3 == 0 ? 1.5 : 1,       seed % 3 == 1 ? 0.5 : 1};
  const Index count = seed < 2 ? 37 : random_between(random, 1, 12);
  CAPTURE(seed, axis.tilt_deg, axis.roll_deg, count);
  check_all_methods(
      {shape, random_angles(random, shape.planes), grid, stack(axis, count, -count / 2.0, seed == 4 ? 3 : 1)}, false);
}

TEST_CASE("the third axis can sweep the centre, the tilt or the roll") {
  const auto swept = GENERATE(&Axis::center, &Axis::tilt_deg, &Axis::roll_deg);
  std::mt19937 random(8);
  std::vector<Plane> planes = stack({15.5, 11, 20, 0}, 9, 2, 0);
  for (Index i = 0; i < 9; ++i) {
    planes[i].axis.*swept += 0.7 * (i - 4);
    planes[i].weight = 1 + 0.1F * i;
  }
  check_all_methods({{21, 24, 32}, random_angles(random, 21), Grid::centred(29), planes}, false);
}

TEST_CASE("cumulate adds to the volume, and norm_factor scales only the new sum") {
  const bool upright = GENERATE(false, true);
  std::mt19937 random(9);
  const Problem problem = upright_problem(random, 35, 20, 70);
  std::vector<double> want = problem.expected();
  for (double& value : want) value = 2 - 0.5 * value;
  for (const Method& method : methods(upright))
    CHECK(relative_error(problem.run(backend(), method.spec, 2, -0.5F), want) < method.tolerance);
}

TEST_CASE("each slice keeps its precision at any magnitude, whatever its neighbours hold") {
  std::mt19937 random(10);
  Problem problem = upright_problem(random, 36, 24, 20);
  constexpr float magnitudes[] = {1e-25F, 1e7F, 1, 1e25F, 0, 1e-9F};
  for (Index i = 0; i < problem.shape.size(); ++i) problem.values[i] *= magnitudes[i / 24 % 6];
  const std::vector<double> want = problem.expected();
  const Index pixels = problem.grid.rows * problem.grid.columns;
  for (const Method& method : methods(true)) {
    if (method.spec.projector == Projector::texture) continue;  // It blends rows, so it has one scale for all.
    const std::vector<float> got = problem.run(backend(), method.spec);
    for (Index s = 0; s < 36; ++s) {
      CAPTURE(method.spec.projector, s);
      const auto slice = [&](const auto& all) {
        return std::vector(all.begin() + s * pixels, all.begin() + (s + 1) * pixels);
      };
      CHECK(relative_error(slice(got), slice(want)) < method.tolerance);
    }
  }
}

TEST_CASE_IF(is_gpu_run(), bursts, "every burst size and texel type gives the same volume", "") {
  const Symmetry symmetry = GENERATE(Symmetry{1, 0}, Symmetry{2, 1}, Symmetry{2, 2}, Symmetry{4, 1});
  const auto [side, count, magnitude] =
      GENERATE(table<Index, Index, float>({{33, 33, 1e-9F}, {36, 5, 1e7F}, {7, 1, 1.0F}}));
  std::mt19937 random(11);
  const std::vector<double> first_members = random_angles(random, 19);
  std::vector<double> angles;
  for (int member = 0; member < symmetry.members; ++member)
    for (const double angle : first_members) angles.push_back(angle + 90.0 * member * symmetry.quarters);
  Problem problem{
      {std::ssize(angles), 30, 40}, angles, Grid::centred(side), stack({21.3, 14, 25, 3}, count, -count / 2.0)};
  for (float& value : problem.values) value *= magnitude;

  const std::vector<double> want = problem.expected();
  BackprojectorSpec spec{.projector = Projector::texture, .symmetry = symmetry};
  const std::vector<float> whole = problem.run(backend(), spec);
  CAPTURE(symmetry.members, symmetry.quarters, side);
  CHECK(relative_error(whole, want) < texture_tolerance);
  for (const Index burst : {1, 2, 4, 8, 16, 64}) {
    spec.burst = burst;
    CHECK(relative_error(problem.run(backend(), spec), whole) < 1e-6);
  }
  spec.max_texture_side = 17;
  CHECK(relative_error(problem.run(backend(), spec), want) < texture_tolerance);
}

TEST_CASE("a job that the projector was not made for is refused") {
  std::mt19937 random(12);
  Problem problem = upright_problem(random, 2, 20, 4);
  problem.planes[1].axis.tilt_deg = 1;
  CHECK_THROWS_WITH(problem.run(backend(), {.upright = true}), mentions("no tilt"));
  problem.angles.pop_back();
  CHECK_THROWS_WITH(problem.run(backend(), {}), mentions("one angle"));
}

}  // namespace
}  // namespace hst::test
