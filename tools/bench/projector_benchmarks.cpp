// Backprojection, in voxel updates a second: voxels x projections / time.
#include <random>

#include "engine/phantom/phantom.hpp"
#include "filters/base/ranges.hpp"
#include "filters/base/thread_pool.hpp"
#include "filters/project/driver.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/reference.hpp"

namespace hst::bench {
namespace {

struct Case {
  std::string name;
  BackprojectorSpec spec;
  double tilt_deg = 0, roll_deg = 0;
  double vergence = 0;
};

// What anyone would write first: a loop over pixels and angles, one sample at a time, on the same threads.
double scalar_updates_a_second(const Bench& bench, Index width) {
  const Index angles = width, rows = std::min<Index>(width, 16 * Index{bench.threads()});
  std::vector<float> sinogram(angles * width), slice(rows * width), cosines(angles), sines(angles);
  for (Index i = 0; i < std::ssize(sinogram); ++i) sinogram[i] = noise_at(i);
  for (Index k = 0; k < angles; ++k) {
    cosines[k] = static_cast<float>(Direction::at(180.0 * k / angles).cos);
    sines[k] = static_cast<float>(Direction::at(180.0 * k / angles).sin);
  }
  const float middle = static_cast<float>(width - 1) / 2;
  ThreadPool threads(bench.threads());
  return static_cast<double>(angles * rows * width) / bench.seconds([&] {
    threads.for_each(rows, [&](Index i, int) {
      const float y = middle - static_cast<float>(i * width) / static_cast<float>(rows);
      for (Index k = 0; k < angles; ++k)
        for (Index j = 0; j < width; ++j) {
          const float u = middle + (static_cast<float>(j) - middle) * cosines[k] + y * sines[k];
          if (u < 0 || u >= static_cast<float>(width - 1)) continue;
          const auto bin = static_cast<Index>(u);
          const float* pair = &sinogram[k * width + bin];
          slice[i * width + j] += pair[0] + (u - static_cast<float>(bin)) * (pair[1] - pair[0]);
        }
    });
  });
}

// With the conversion of the projections that each projector needs.
Result measure(const Bench& bench, const Case& test) {
  Backend& backend = bench.backend();
  const Shape shape = test.spec.projections;
  const Index count = test.spec.planes;
  const Grid grid = Grid::centred(shape.columns);
  const bool full_turn = test.spec.symmetry.members * test.spec.symmetry.quarters == 4;
  const std::vector<double> angles =
      even_angles(shape.planes, full_turn || test.tilt_deg != 0 || test.vergence != 0 ? 360 : 180);
  std::vector<Plane> planes;
  planes.reserve(count);
  const Axis axis{(shape.columns - 1) / 2.0 + 3.3, (shape.rows - 1) / 2.0, test.tilt_deg, test.roll_deg, test.vergence};
  for (Index s = 0; s < count; ++s) planes.push_back({axis, s - (count - 1) / 2.0});

  const Buffer projections = device_noise(backend, shape.size());
  const Shape volume_shape{count, grid.rows, grid.columns};
  const Buffer memory = backend.allocate(volume_shape.size() * bytes_of<float>);
  const View<float> volume = memory.view<float>(volume_shape);
  Arena arena(backend, bench.threads());
  const ProjectorDriver driver(arena, {{shape.rows, shape.columns, axis}, angles}, test.spec);
  const std::vector<Index> positions = positions_in({0, shape.planes});
  const double seconds = bench.seconds([&] {
    driver.run({projections.view<float>(shape), positions}, {grid, planes, volume}, false);
  });

  std::mt19937 random(1);
  RelativeError error;
  const auto sample = [&](Index k, Index v, Index u) { return noise_at((k * shape.rows + v) * shape.columns + u); };
  for (int trial = 0; trial < 300; ++trial) {
    const Index s = random() % count, i = random() % grid.rows, j = random() % grid.columns;
    error.add(backend.download(&volume(s, i, j), 1)[0],
              reference::backprojected(sample, shape, angles, planes[s], grid.x(j), grid.y(i)));
  }
  const double updates = static_cast<double>(volume_shape.size() * shape.planes);
  return {test.name, seconds, updates / seconds / (bench.on_gpu() ? 1e12 : 1e9), bench.on_gpu() ? "TU/s" : "GU/s",
          error.l2()};
}

Case upright(const std::string& name, Projector projector, Index width, Index slices) {
  return {"backproject/" + name, {projector, {width, slices, width}, slices, true}};
}

Case tilted(const std::string& name, Projector projector, Index width, Index slices, double roll_deg,
            Symmetry symmetry = {}) {
  Case test{"backproject/" + name, {projector, {width / 4, width, width}, slices}, 20, roll_deg};
  test.spec.symmetry = symmetry;
  return test;
}

// A cube, with the source twice its width from the axis.
Case cone(const std::string& name, Projector projector, Index width, Index views, Symmetry symmetry = {}) {
  Case test{
      .name = "backproject/cone/" + name, .spec = {projector, {views, width, width}, width}, .vergence = 0.5 / width};
  test.spec.symmetry = symmetry;
  return test;
}

// The first is the baseline of the others.
std::vector<Case> gpu_cases(const Bench& bench) {
  const Index width = bench.quick() ? 128 : 2048;
  std::vector<Case> cases{upright("exact", Projector::exact, width, 16),
                          upright("exact-one-slice", Projector::exact, width, 1),
                          tilted("exact-tilted", Projector::exact, width / 2, 32, 1),
                          tilted("texture/any-angles", Projector::texture, width / 2, 128, 1),
                          tilted("texture/two-fold", Projector::texture, width / 2, 128, 1, {2, 2}),
                          tilted("texture/four-fold", Projector::texture, width / 2, 128, 1, {4, 1}),
                          cone("exact", Projector::exact, width / 2, width / 16),
                          cone("any-angles", Projector::texture, width / 2, width / 2),
                          cone("quarter-turns", Projector::texture, width / 2, width / 2, {4, 1})};
  if (bench.backend().device().compute_capability < 80) return cases;
  for (const Index size : {width / 2, width, width * 5 / 4, width * 2})
    cases.push_back(upright(concat("tensor/", size), Projector::tensor, size, 128));
  cases.push_back(upright("tensor-portable", Projector::tensor, width, 64));
  cases.back().spec.portable = true;
  cases.push_back(upright("tensor-one-slice", Projector::tensor, width, 1));
  return cases;
}

std::vector<Case> cpu_cases(Index width) {
  return {upright("exact", Projector::exact, width, 32), upright("exact-one-slice", Projector::exact, width, 1),
          tilted("exact-tilted", Projector::exact, width, 32, 0), tilted("exact-rolled", Projector::exact, width, 8, 1),
          cone("exact", Projector::exact, width / 2, width / 16)};
}

void projector_benchmarks(Bench& bench) {
  const Index cpu_width = bench.quick() ? 64 : 1024;
  const std::vector<Case> cases = bench.on_gpu() ? gpu_cases(bench) : cpu_cases(cpu_width);
  double baseline = 0;
  for (const Case& test : cases) {
    if (!bench.wants(test.name)) continue;
    if (baseline == 0)
      baseline = bench.on_gpu() ? measure(bench, cases[0]).rate : scalar_updates_a_second(bench, cpu_width) / 1e9;
    Result result = measure(bench, test);
    result.beside = bench.on_gpu() ? "exact projector" : "scalar loop";
    result.beside_rate = baseline;
    bench.record(result);
  }
}

const Suite projector_suite(projector_benchmarks);

}  // namespace
}  // namespace hst::bench
