// Whole runs on phantoms that move or have a flaw, from and to host memory, with the error against the true object.
#include <algorithm>

#include "engine/phantom/phantom.hpp"
#include "filters/base/thread_pool.hpp"
#include "hst/hst.hpp"
#include "tools/bench/benchmark.hpp"

namespace hst::bench {
namespace {

// A phantom's frames, computed once.
class StoredFrames {
 public:
  StoredFrames(const PhantomScan& phantom, int threads) : info_(phantom.info()) {
    const Index pixels = info_.rows * info_.columns;
    counts_.resize(info_.projections * pixels);
    ThreadPool(threads).for_each(info_.projections, [&](Index k, int) {
      phantom.read({&k, 1}, {0, info_.rows}, std::as_writable_bytes(std::span(counts_).subspan(k * pixels, pixels)));
    });
    const auto read_all = [&](Reference kind, Index frames) {
      std::vector<float> values(frames * pixels);
      for (Index i = 0; i < frames; ++i)
        phantom.read_reference(kind, i, {0, info_.rows}, std::span(values).subspan(i * pixels, pixels));
      return values;
    };
    flats_ = read_all(Reference::flat, info_.flat_frames());
    darks_ = read_all(Reference::dark, info_.darks);
  }

  Scan scan() const {
    const auto frames = [&](const auto& values, Index count) {
      return dense_view(values.data(), {count, info_.rows, info_.columns});
    };
    return {frames(counts_, info_.projections), info_.angles_deg, frames(flats_, info_.flat_frames()),
            frames(darks_, info_.darks)};
  }

 private:
  ScanInfo info_;
  std::vector<std::uint16_t> counts_;
  std::vector<float> flats_, darks_;
};

// Of the middle slice, without the voxels next to a surface.
double error_against(const PhantomSpec& spec, View<const float> volume) {
  const Grid grid = Grid::centred(volume.shape.columns);
  const Index slice = volume.shape.planes / 2;
  const double z = slice - (volume.shape.planes - 1) / 2.0;
  RelativeError error;
  for (Index i = 0; i < grid.rows; i += 2)
    for (Index j = 0; j < grid.columns; j += 2) {
      const double x = grid.x(j), y = grid.y(i);
      double truth = 0, clearance = 0.48 * grid.columns - std::hypot(x, y);
      const auto add = [&](double beyond_surface, double attenuation) {
        truth += beyond_surface < 0 ? attenuation : 0;
        clearance = std::min(clearance, std::abs(beyond_surface));
      };
      for (const Ball& ball : spec.balls)
        add(std::hypot(x - ball.x, y - ball.y, z - ball.z) - ball.radius, ball.attenuation);
      for (const Rod& rod : spec.rods) add(std::hypot(x - rod.x, y - rod.y) - rod.radius, rod.attenuation);
      if (clearance > 2) error.add(volume(slice, i, j), truth);
    }
  return error.l2();
}

using Change = std::function<void(PhantomSpec&, Settings&)>;

// `change` gives the phantom its flaw, and the settings their answer.
void phantom_run(Bench& bench, const std::string& name, const Change& change) {
  if (!bench.wants(name)) return;
  const Index width = bench.quick() ? 64 : bench.on_gpu() ? 512 : 128, rows = width / 2;
  PhantomSpec spec{.balls = grainy_ball(width, rows),
                   .rows = rows,
                   .columns = width,
                   .angles_deg = even_angles(2 * width, 180),
                   .axis = {(width - 1) / 2.0, (rows - 1) / 2.0}};
  Settings settings{.center = spec.axis.center, .units = Units::pixel, .device = bench.backend().device().name()};
  settings.threads = bench.threads();
  change(spec, settings);
  const StoredFrames frames(PhantomScan(spec), bench.threads());

  Engine engine(settings);
  const Shape shape = engine.volume_shape(frames.scan());
  std::vector<float> values(shape.size());
  const View<float> volume = dense_view(values.data(), shape);
  const double seconds = bench.seconds([&] { engine.reconstruct(frames.scan(), volume); });
  bench.record(
      {name, seconds, static_cast<double>(shape.size()) / seconds / 1e9, "Gvox/s", error_against(spec, volume)});
}

// It looks the same at every height and time.
void turn_a_capillary(PhantomSpec& spec, Index turns) {
  spec.balls.clear();
  spec.rods = filled_capillary(usual_filling * spec.columns);
  spec.angles_deg = even_angles(turns * spec.columns * 2, 360.0 * turns);
}

void make_helix(PhantomSpec& spec, Settings& settings) {
  turn_a_capillary(spec, 2);
  settings.pitch = spec.axis.pitch = 0.75 * spec.rows;
}

void phantom_benchmarks(Bench& bench) {
  phantom_run(bench, "pipeline/helix/parallel", make_helix);
  phantom_run(bench, "pipeline/helix/cone", [](PhantomSpec& spec, Settings& settings) {
    make_helix(spec, settings);
    spec.axis.vergence = 0.25 / spec.columns;
    settings.pixel_size_um = 1;
    settings.source_distance_m = 1e-6 / spec.axis.vergence;
    settings.rotation = Rotation::forward;
  });
  phantom_run(bench, "pipeline/series", [](PhantomSpec& spec, Settings& settings) {
    turn_a_capillary(spec, 1);
    settings.series = TimeWindows{180, 90};
  });
  phantom_run(bench, "pipeline/found-shifts", [](PhantomSpec& spec, Settings& settings) {
    spec.shifts = unsteady_shifts(std::ssize(spec.angles_deg), 2, {});
    settings.align.push_back(AxisParameter::shifts);
  });
  phantom_run(bench, "pipeline/found-hardening", [](PhantomSpec& spec, Settings& settings) {
    spec.hardening = 0.4;
    settings.hardening = Hardening{.automatic = true};
  });
  phantom_run(bench, "pipeline/dynamic-flats", [](PhantomSpec& spec, Settings& settings) {
    spec.beam_jitter = 3;
    settings.dynamic_flats = 4;
  });
  phantom_run(bench, "pipeline/distortion", [](PhantomSpec& spec, Settings& settings) {
    spec.distortion = {0.55 * spec.columns, 0.4 * spec.rows, {1, 0, -0.25 / spec.columns / spec.columns}};
    settings.distortion = spec.distortion;
  });
}

const Suite phantom_suite(phantom_benchmarks);

}  // namespace
}  // namespace hst::bench
