#include <numeric>

#include "filters/project/pair.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tools/bench/reference.hpp"

namespace hst::test {
namespace {

// The tolerances are on white noise: against the definition, and between the two sides of <Ax, y> = <x, A'y>.
struct Kind {
  Projector projector;
  bool portable;
  double tolerance, mismatch;
};

std::vector<Kind> kinds_for(bool upright) {
  std::vector<Kind> kinds{{Projector::exact, false, 1e-4, 1e-5}};
  if (is_gpu_run()) kinds.push_back({Projector::texture, false, 8e-3, 2e-3});
  if (upright && backend().device().compute_capability >= 80)
    for (const bool portable : {false, true}) kinds.push_back({Projector::tensor, portable, 1e-3, 2e-3});
  return kinds;
}

PairSpec spec_for(const Detector& detector, const std::vector<double>& angles, Index side, Index depth) {
  return {detector, {detector, angles}, side, depth, rows_are_planes(detector, depth)};
}

PairSpec random_spec(std::mt19937& random, bool upright) {
  const auto between = [&](Index low, Index high) { return random_between(random, low, high); };
  std::vector<double> angles(between(1, 40));
  for (double& angle : angles) angle = between(-36000, 72000) / 100.0 + 0.001;
  angles[0] = 90.0 * between(0, 3);
  constexpr Index depths[] = {1, 2, 7, 16, 33, 70, 131};
  const Index columns = between(1, 70), rows = upright ? depths[between(0, 6)] : between(1, 30);
  Axis axis{between(0, 10 * columns) / 10.0, (rows - 1) / 2.0};
  if (!upright)
    axis = {axis.center, between(0, 10 * rows) / 10.0, between(-80, 80) + 0.5, between(0, 1) * between(-40, 40) * 1.0};
  return spec_for({rows, columns, axis}, angles, between(columns / 2 + 4, 75), upright ? rows : between(10, 30));
}

struct Transformed {
  std::vector<float> projections, volume;
};

// Gives Ax and A'Ax.
Transformed transform(Backend& on, const PairSpec& spec, const std::vector<float>& voxels) {
  Arena arena(on);
  const ProjectorPair pair(arena, spec);
  const OnDevice<float> volume(spec.volume(), voxels), projections(spec.projections(), NAN), back(spec.volume(), NAN);
  pair.forward(volume.view(), projections.view());
  pair.adjoint(projections.view(), back.view());
  return {projections.values(), back.values()};
}

double dot(const std::vector<float>& one, const std::vector<float>& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0, std::plus<>(), std::multiplies<double>());
}

// Checks every `step`-th value.
void check_on_noise(PairSpec spec, Index step = 1) {
  const std::vector<float> voxels = white_noise(spec.volume().size(), 3);
  const Shape shape = spec.projections();
  std::vector<double> expected;
  for (Index i = 0; i < shape.size(); i += step)
    expected.push_back(reference::projected(dense_view(voxels.data(), spec.volume()), spec.volume(), spec.detector.axis,
                                            spec.geometry.angles_deg(), i / shape.columns / shape.rows,
                                            i % shape.columns, i / shape.columns % shape.rows));
  for (const auto& variant : backend_variants())
    for (const Kind& kind : kinds_for(spec.upright)) {
      spec.projector = kind.projector;
      spec.portable = kind.portable;
      CAPTURE(variant->device().model, kind.projector, kind.portable, shape_text(shape), shape_text(spec.volume()),
              spec.detector.axis.tilt_deg, spec.detector.axis.roll_deg, spec.detector.axis.vergence,
              spec.detector.axis.pitch);
      const Transformed got = transform(*variant, spec, voxels), again = transform(*variant, spec, voxels);
      std::vector<float> checked;
      for (Index i = 0; i < shape.size(); i += step) checked.push_back(got.projections[i]);
      CHECK(relative_error(checked, expected) < kind.tolerance);
      CHECK_THAT(dot(voxels, got.volume), WithinRel(dot(got.projections, got.projections), kind.mismatch));
      CHECK((again.projections == got.projections && again.volume == got.volume));
    }
}

TEST_CASE("every pair has Joseph's weights both ways, and repeats bit for bit", "[transform]") {
  std::mt19937 random(15);
  for (int trial = 0; trial < random_cases(40); ++trial) check_on_noise(random_spec(random, trial % 2 == 0));
}

TEST_CASE("so has the pair of a cone or a helix, with views that share texels or not", "[transform]") {
  std::mt19937 random(17);
  for (int trial = 0; trial < random_cases(30); ++trial) {
    const PairSpec parallel = random_spec(random, false);
    Detector detector = parallel.detector;
    if (trial % 2 == 0) detector.axis.tilt_deg = detector.axis.roll_deg = 0;
    if (trial % 5 != 0) detector.axis.vergence = 1.0 / random_between(random, 90, 400);
    if (trial % 5 < 2) detector.axis.pitch = random_between(random, -80, 80) / 10.0 + 0.05;
    std::vector<double> angles(parallel.geometry.angles_deg().begin(), parallel.geometry.angles_deg().end());
    const auto [members, step] =
        std::array<std::pair<int, double>, 4>{{{1, 0}, {2, 90}, {2, 180}, {4, 90}}}[trial / 2 % 4];
    angles.resize(ceil_div(std::ssize(angles), members));
    for (Index k = 0, count = std::ssize(angles) * (members - 1); k < count; ++k) angles.push_back(angles[k] + step);
    if (angles.size() > 8) angles.pop_back();  // An absent member.
    check_on_noise(spec_for(detector, angles, parallel.side, parallel.depth));
  }
}

TEST_CASE("an unmatched transpose is plain backprojection, also where views share texels", "[transform]") {
  const Axis axis = GENERATE(Axis{20.3, 14.5, 20}, Axis{20.3, 14.5, 0, 0, 0.01});
  std::vector<double> angles(GENERATE(35, 600));
  for (Index k = 0; k < std::ssize(angles); ++k) angles[k] = 360.0 * k / round_up(std::ssize(angles), 4);
  PairSpec spec = spec_for({30, 40, axis}, angles, 21, 9);
  spec.matched = false;
  spec.projector = is_gpu_run() ? Projector::texture : Projector::exact;
  const Transformed got = transform(backend(), spec, white_noise(spec.volume().size(), 2));
  std::vector<double> expected;
  for (const Plane& plane : centred_planes(axis, 9))
    for (int i = 0; i < 21 * 21; ++i)
      expected.push_back(reference::backprojected(dense_view(got.projections.data(), spec.projections()),
                                                  spec.projections(), angles, plane, i % 21 - 10, 10 - Index{i / 21}));
  CHECK(relative_error(got.volume, expected) < (is_gpu_run() ? 8e-3 : 2e-5));
}

TEST_CASE_IF(is_gpu_run(), close_views_are_projected, "a few close views of a wide slice are projected",
             "[transform]") {
  const double step = GENERATE(0.1, 2.0);
  check_on_noise(spec_for({5, 60, {31.7, 2}}, {10, 10 + step, 10 + 2 * step, 10 + 3 * step}, 512, 5));
}

TEST_CASE_IF(is_gpu_run(), wide_slices_are_projected, "wide slices are projected at any spacing of the views",
             "[transform][bulky]") {
  const auto [views, range, slices, side] = GENERATE(table<Index, double, Index, Index>(
      {{700, 180, 70, 515}, {301, 360, 20, 600}, {90, -180, 130, 512}, {33, 180, 5, 777}, {9, 180, 5, 512}}));
  std::vector<double> angles(views);
  for (Index k = 0; k < views; ++k) angles[k] = 0.1 + range * (k * 11 % views) / views;
  check_on_noise(spec_for({slices, 530, {201.7, (slices - 1) / 2.0}}, angles, side, slices), 1009);
}

TEST_CASE("every forward projector gives the line integrals of a Gaussian", "[transform]") {
  const Axis axis = GENERATE(Axis{30.3, 19.5}, Axis{33.1, 18.2, 25, 3}, Axis{31.5, 19.5, -60});
  constexpr double sigma = 4, x = 7.3, y = -4.1, z = 1.2;
  const std::vector<double> angles{0, 13, 45, 90, 133, 200, 315};
  PairSpec spec = spec_for({40, 64, axis}, angles, 56, 40);
  const auto gaussian = [](double distance) { return std::exp(-distance * distance / (2 * sigma * sigma)); };
  std::vector<float> voxels;
  for (Index i = 0; i < spec.volume().size(); ++i) {
    const Index slice = i / 56 / 56, row = i / 56 % 56;
    voxels.push_back(gaussian(std::hypot(i % 56 - 27.5 - x, 27.5 - row - y, slice - 19.5 - z)));
  }
  std::vector<double> expected;
  for (const double angle : angles) {
    const auto [u, v] = reference::detector_position(axis, angle, x, y, z);
    for (int row = 0; row < 40; ++row)
      for (int column = 0; column < 64; ++column)
        expected.push_back(sigma * std::sqrt(2 * std::numbers::pi) * gaussian(std::hypot(column - u, row - v)));
  }
  for (const Kind& kind : kinds_for(spec.upright)) {
    spec.projector = kind.projector;
    spec.portable = kind.portable;
    // Linear interpolation blurs by a variance of 1/6, against 16.
    CHECK(relative_error(transform(backend(), spec, voxels).projections, expected) < 0.01);
  }
}

TEST_CASE("a pair gives the same when its arrays pass through small buffers", "[transform]") {
  std::mt19937 random(16);
  for (int trial = 0; trial < random_cases(6); ++trial) {
    PairSpec spec = random_spec(random, false);
    const std::vector<float> voxels = white_noise(spec.volume().size(), 5);
    const Transformed whole = transform(backend(), spec, voxels);
    spec.relay_bytes = random_between(random, 1, 40000);
    const Transformed relayed = transform(backend(), spec, voxels);
    CHECK(relative_error(relayed.projections, whole.projections) < 1e-4);
    CHECK(relative_error(relayed.volume, whole.volume) < 1e-4);
  }
}

TEST_CASE("a faint slice loses nothing beside a bright one", "[transform]") {
  PairSpec spec = spec_for({6, 20, {9.5, 2.5}}, {0, 30, 77, 140}, 20, 6);
  spec.projector = kinds_for(true).back().projector;
  const std::vector<float> slice = white_noise(400, 1);
  std::vector<float> voxels;
  for (const float factor : {1.0F, 0x1p-60F, 0x1p60F, 0.0F, 1.0F, 1.0F})
    for (const float value : slice) voxels.push_back(factor * value);
  const std::vector<float> back = transform(backend(), spec, voxels).volume;
  for (int i = 0; i < 400; ++i) {
    CHECK(back[400 + i] == back[i] * 0x1p-60F);
    CHECK(back[800 + i] == back[i] * 0x1p60F);
    CHECK(back[1200 + i] == 0);
  }
}

}  // namespace

}  // namespace hst::test
