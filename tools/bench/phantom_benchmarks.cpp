// Whole runs on phantoms that move or have a flaw, from and to host memory, with the error against the true object.
#include <algorithm>

#include "hst/hst.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/stored_phantom.hpp"

namespace hst::bench {
namespace {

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
  const StoredPhantom scan(spec, bench.threads());

  Engine engine(settings);
  std::vector<float> values;
  View<float> volume;
  const auto volume_for = [&](const VolumeInfo& info) -> AnyView {
    values.resize(info.shape.size());
    return volume = dense_view(values.data(), info.shape);
  };
  const double seconds = bench.seconds([&] { engine.reconstruct(scan, volume_for); });
  bench.record(
      {name, seconds, static_cast<double>(values.size()) / seconds / 1e9, "Gvox/s", error_against(spec, volume)});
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
