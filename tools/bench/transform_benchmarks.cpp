// Forward projection and its transpose, in voxel updates a second.
#include <random>

#include "engine/phantom/phantom.hpp"
#include "filters/project/pair.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/reference.hpp"

namespace hst::bench {
namespace {

struct PairCase {
  std::string name;
  Projector projector;
  Index width, views, slices;
  double tilt_deg = 0;
  bool portable = false;
  double cone_range_deg = 0;  // The source is then twice the width from the axis.

  PairSpec spec() const {
    const Detector detector{
        slices,
        width,
        {(width - 1) / 2.0 + 3.3, (slices - 1) / 2.0, tilt_deg, 0, cone_range_deg > 0 ? 0.5 / width : 0}};
    const double range_deg = cone_range_deg > 0 ? cone_range_deg : tilt_deg == 0 ? 180 : 359;
    return {detector, {detector, even_angles(views, range_deg)}, width, slices, detector.axis.is_level(), projector,
            portable};
  }
};

// Each time includes the projector's conversion of its input.
void measure_pair(Bench& bench, const PairCase& test) {
  Backend& backend = bench.backend();
  Arena arena(backend, bench.threads());
  const PairSpec spec = test.spec();
  const ProjectorPair pair(arena, spec);
  const Buffer voxels = device_noise(backend, spec.volume().size());
  const View<float> volume = voxels.view<float>(spec.volume());
  const View<float> projections = arena.take<float>(spec.projections().size()).view(spec.projections());
  const double seconds = bench.seconds([&] { pair.forward(volume, projections); });

  std::mt19937 random(1);
  RelativeError error;
  const auto voxel = [&](Index s, Index i, Index j) { return noise_at((s * test.width + i) * test.width + j); };
  for (int trial = 0; trial < 300; ++trial) {
    const Index k = random() % test.views, v = random() % test.slices, u = random() % test.width;
    error.add(backend.download(&projections(k, v, u), 1)[0],
              reference::projected(voxel, volume.shape, spec.detector.axis, spec.geometry.angles_deg(), k, u, v));
  }
  const double updates = static_cast<double>(volume.shape.size() * test.views) / (bench.on_gpu() ? 1e12 : 1e9);
  Result result{"forward/" + test.name, seconds, updates / seconds, bench.on_gpu() ? "TU/s" : "GU/s", error.l2()};
  // The texture projector shares its transpose with the exact one.
  if (test.projector != Projector::texture) {
    result.beside = "its transpose";
    result.beside_rate = updates / bench.seconds([&] { pair.adjoint(projections, volume); });
  }
  bench.record(result);
}

std::vector<PairCase> pair_cases(const Bench& bench) {
  const Index width = bench.quick() ? 64 : 1024, wide = bench.quick() ? 512 : 2048;
  if (!bench.on_gpu())
    return {{"exact", Projector::exact, width, width, 32},
            {"exact-one-slice", Projector::exact, width, width, 1},
            {"exact-tilted", Projector::exact, width / 4, width / 16, width / 4, 20},
            {"cone/exact", Projector::exact, width / 4, width / 16, width / 4, 0, false, 360}};
  std::vector<PairCase> cases{{"exact-one-slice", Projector::exact, wide, wide, 1},
                              {"exact-tilted", Projector::exact, width, width / 8, width, 20},
                              {"texture", Projector::texture, width, width / 8, width, 20},
                              {"cone/exact", Projector::exact, width, width / 8, width, 0, false, 360},
                              {"cone/any-angles", Projector::texture, width, width / 4, width, 0, false, 359},
                              {"cone/quarter-turns", Projector::texture, width, width, width, 0, false, 360}};
  if (bench.backend().device().compute_capability < 80) return cases;
  cases.push_back({concat("tensor/", width), Projector::tensor, width, width, 128});
  cases.push_back({concat("tensor/", wide), Projector::tensor, wide, wide, 128});
  cases.push_back({"tensor-few-views", Projector::tensor, wide, wide / 8, 128});
  cases.push_back({"tensor-portable", Projector::tensor, wide, wide, 64, 0, true});
  return cases;
}

void transform_benchmarks(Bench& bench) {
  for (const PairCase& test : pair_cases(bench))
    if (bench.wants("forward/" + test.name)) measure_pair(bench, test);
}

const Suite transform_suite(transform_benchmarks);

}  // namespace

}  // namespace hst::bench
