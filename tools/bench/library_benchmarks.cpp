// The library as beamline software uses it: scan after scan in device memory, and slices during a scan.
#include <algorithm>
#include <future>
#include <thread>

#include "engine/phantom/phantom.hpp"
#include "filters/base/stopwatch.hpp"
#include "filters/device/fft.hpp"
#include "hst/hst.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/reference.hpp"

namespace hst::bench {
namespace {

Settings settings_for(const Bench& bench, Index width) {
  Settings settings;
  settings.center = width / 2.0 + 0.3;
  settings.padding = Padding::zero;
  settings.device = bench.backend().device().name();
  settings.threads = bench.threads();
  return settings;
}

// One voxel in double precision, from `attenuation(projection, row, column)`.
double true_voxel(const auto& attenuation, const Shape& scan, const std::vector<double>& angles, const Axis& axis,
                  Index slice, Index row, Index column) {
  const auto filtered = [&](Index k, Index v, Index u) {
    const auto weighted = [&](Index i) {
      return attenuation(k, v, i) /
             std::hypot(1, (i - axis.center) * axis.vergence, (v - axis.center_row) * axis.vergence);
    };
    return reference::ramp_filtered([&](Index i) { return i < scan.columns ? weighted(i) : 0; },
                                    fast_fft_length(2 * scan.columns), u);
  };
  const Grid grid = Grid::centred(scan.columns);
  return reference::backprojected(filtered, scan, angles, {axis, slice - axis.center_row}, grid.x(column),
                                  grid.y(row)) *
         std::numbers::pi / scan.planes;
}

// A cone's source is twice the width from the axis.
void reused_plan(Bench& bench, const std::string& name, bool is_cone) {
  if (!bench.wants(name)) return;
  const Index width = bench.quick() ? 48 : bench.on_gpu() ? 1024 : 256;
  const Shape shape{width, width, width};
  const Buffer projections = device_noise(bench.backend(), shape.size());
  const Buffer memory = bench.backend().allocate(shape.size() * bytes_of<float>);
  const View<float> volume = memory.view<float>(shape);
  const std::vector<double> angles = even_angles(width, is_cone ? 360 : 180);
  Settings settings = settings_for(bench, width);
  settings.input = InputKind::attenuation;
  const Axis axis{*settings.center, (width - 1) / 2.0, 0, 0, is_cone ? 0.5 / width : 0};
  if (is_cone) {
    settings.pixel_size_um = 1;
    settings.source_distance_m = 1e-6 / axis.vergence;
    settings.units = Units::pixel;
    settings.rotation = Rotation::forward;
  }
  Engine engine(settings);
  Report report;
  bench.backend().wait();
  const double seconds = bench.seconds([&] {
    report = engine.reconstruct({projections.view<float>(shape), angles}, volume);
  });

  RelativeError error;
  const auto attenuation = [&](Index k, Index v, Index u) -> double { return noise_at((k * width + v) * width + u); };
  for (Index trial = 1; trial <= 6; ++trial) {
    const Index s = trial * width / 7, j = trial * 3 % 7 * width / 7;
    error.add(bench.backend().download(&volume(s, s, j), 1)[0], true_voxel(attenuation, shape, angles, axis, s, s, j));
  }
  const double updates = static_cast<double>(shape.size() * width) / (bench.on_gpu() ? 1e12 : 1e9);
  const auto alone = std::find_if(report.seconds.begin(), report.seconds.end(),
                                  [](const auto& stage) { return stage.first == "backproject"; });
  bench.record({name, seconds, updates / seconds, bench.on_gpu() ? "TU/s" : "GU/s", error.l2(), "its backprojection",
                updates / alone->second});
}

// A detector that turns the sample half way round in each window, and a display that asks for three slices as often as
// it can. Both use pageable host memory.
class LiveTrial {
 public:
  explicit LiveTrial(const Bench& bench)
      : width_(bench.quick()    ? 48
               : bench.on_gpu() ? 2048
                                : 256),
        window_(bench.quick()    ? 40
                : bench.on_gpu() ? 1000
                                 : 200),
        settings_(settings_for(bench, width_)),
        memory_(distinct * width_ * width_),
        frames_(dense_view(memory_.data(), {distinct, width_, width_})),
        images_(3 * width_ * width_),
        live_({width_, width_, SampleType::uint16, window_, 128}, settings_) {
    for (Index i = 0; i < std::ssize(memory_); ++i) memory_[i] = static_cast<std::uint16_t>(30000 + 5000 * noise_at(i));
    const std::vector<float> flat(width_ * width_, 40000);
    live_.push_flats(dense_view(flat.data(), {1, width_, width_}));
    push(window_, 0);
    show();
  }

  struct Pace {
    double frames_a_second, slowest_s;  // The second is the longest from a request to its slices.
  };
  // A rate of 0 is as fast as the engine takes them.
  Pace run(double frames_a_second) {
    const Index count = 2 * window_;
    auto detector = std::async(std::launch::async, [&] { return push(count, frames_a_second); });
    double slowest = 0;
    do {
      Stopwatch watch;
      show();
      slowest = std::max(slowest, watch.lap());
    } while (detector.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
    return {static_cast<double>(count) / detector.get(), slowest};
  }

  double error() {
    show();
    const Index middle = width_ / 2;
    const View<float> images = dense_view(images_.data(), {3, width_, width_});
    const auto attenuation = [&](Index k, Index v, Index u) {
      return -std::log(frames_(k % distinct, v, u) / 40000.0);
    };
    const auto voxel = [&](Index s, Index i, Index j) {
      return true_voxel(attenuation, {window_, width_, width_}, even_angles(window_, 180),
                        {*settings_.center, (width_ - 1) / 2.0}, s, i, j);
    };
    RelativeError error;
    const Index a = width_ / 3, b = 3 * width_ / 4;
    error.add(images(0, a, b), voxel(middle, a, b));
    error.add(images(1, a, b), voxel(a, middle, b));
    error.add(images(2, a, b), voxel(a, b, middle));
    return error.l2();
  }

 private:
  static constexpr Index distinct = 32;  // Frames: more than a cache holds.

  // Gives the seconds taken.
  double push(Index count, double frames_a_second) {
    Stopwatch watch;
    const auto start = std::chrono::steady_clock::now();
    for (Index k = 0; k < count; ++k) {
      if (frames_a_second > 0)
        std::this_thread::sleep_until(start + std::chrono::duration<double>(k / frames_a_second));
      const double angle = 180.0 * (k % window_) / window_;
      live_.push(frames_.planes(Range{0, 1}.shifted(k % window_ % distinct)), {&angle, 1});
    }
    return watch.lap();
  }
  void show() {
    const double middle = std::floor(width_ / 2.0);
    const Cut cuts[] = {Cut::across(0, middle), Cut::across(1, middle), Cut::across(2, middle)};
    live_.slices(cuts, dense_view(images_.data(), {3, width_, width_}));
  }

  Index width_, window_;
  Settings settings_;
  std::vector<std::uint16_t> memory_;
  View<std::uint16_t> frames_;
  std::vector<float> images_;
  Live live_;
};

// The time is that by which the slices were behind at worst.
void live(Bench& bench) {
  const std::string name = "library/live";
  if (!bench.wants(name)) return;
  LiveTrial trial(bench);
  const LiveTrial::Pace paced = trial.run(1000), unpaced = trial.run(0);
  bench.record({name, paced.slowest_s, paced.frames_a_second, "frames/s", trial.error(), "the most it takes",
                unpaced.frames_a_second});
}

void library_benchmarks(Bench& bench) {
  reused_plan(bench, "library/reused-plan", false);
  reused_plan(bench, "library/cone", true);
  live(bench);
}

const Suite library_suite(library_benchmarks);

}  // namespace
}  // namespace hst::bench
