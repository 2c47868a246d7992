// The iterative methods.
#include <algorithm>
#include <cstring>

#include "engine/settings/table.hpp"
#include "filters/base/stopwatch.hpp"
#include "filters/solve/solver.hpp"
#include "filters/solve/variation_ops.hpp"
#include "hst/reconstruct.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/stored_phantom.hpp"

namespace hst::bench {
namespace {

// Of a cube with as many views as it is wide, beside the two projections that it cannot do without.
void one_iteration(Bench& bench, MethodKind method, double tilt_deg = 0) {
  const std::string name = concat("solve/", name_of(method), tilt_deg == 0 ? "" : "-tilted");
  if (!bench.wants(name)) return;
  const Index width = (bench.quick() ? 48 : bench.on_gpu() ? 1024 : 256) / (tilt_deg == 0 ? 1 : 2);
  const Detector detector{width, width, {(width - 1) / 2.0, (width - 1) / 2.0, tilt_deg}};
  PairSpec pair{detector, {detector, even_angles(width, tilt_deg == 0 ? 180 : 360)}, width, width, tilt_deg == 0};
  pair.projector = choose_projector(bench.backend().device(), {}, pair.upright, width).projector;
  pair.matched = false;
  Arena arena(bench.backend(), bench.threads());
  const std::unique_ptr<Solver> solver = make_solver(arena, {pair, method, 100, true, 0.03, tilt_deg != 0});
  Workspace& work = solver->workspace();
  work.begin_with(width);
  bench.backend().map({Scramble{solver->data()}});
  work.fill(solver->weights(), 1);
  solver->start({0, width});
  // The check for convergence comes with every fourth.
  const double seconds = bench.seconds([&] {
    for (int i = 0; i < 4; ++i) solver->iterate({0, width});
  }) / 4;
  const double projecting = bench.seconds([&] {
    work.forward(work.volume(0), work.sinogram(2));
    work.adjoint(work.sinogram(2), work.volume(1));
  });
  bench.record({name, seconds, 1 / seconds, "1/s", std::nullopt, "its two projections", 1 / projecting});
}

// Keeps one slice, and drops the others.
class OneSlice final : public Sink {
 public:
  explicit OneSlice(Index number) : number_(number) {}

  void begin(const VolumeInfo& volume) override {
    side_ = volume.shape.columns;
    values_.resize(side_ * side_);
  }
  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    if (slice == number_) std::memcpy(&values_[rows.begin * side_], samples.data(), samples.size());
  }

  // Within the circle that every view sees.
  double error_against(std::vector<Ball> balls) const {
    const double z = number_ - (side_ - 1) / 2.0;
    std::erase_if(balls, [&](const Ball& ball) { return std::abs(ball.z - z) > ball.radius + 1; });
    const Grid grid = Grid::centred(side_);
    RelativeError error;
    for (Index i = 0; i < side_ * side_; i += 7) {
      const double x = grid.x(i % side_), y = grid.y(i / side_);
      double truth = 0;
      for (const Ball& ball : balls)
        truth +=
            ball.attenuation * std::clamp(ball.radius + 0.5 - std::hypot(x - ball.x, y - ball.y, z - ball.z), 0.0, 1.0);
      if (2 * std::hypot(x, y) < side_) error.add(values_[i], truth);
    }
    return error.l2();
  }

 private:
  Index number_, side_ = 0;
  std::vector<float> values_;
};

// One run, with the strength found. Its error is a share of that of filtered backprojection with the Hann window.
void whole_solve(Bench& bench) {
  const std::string name = "solve/few-views";
  if (!bench.wants(name)) return;
  const Index width = bench.quick() ? 64 : bench.on_gpu() ? 1024 : 256;
  const double middle = (width - 1) / 2.0;
  const PhantomSpec spec{.balls = grainy_ball(width, width),
                         .rows = width,
                         .columns = width,
                         .angles_deg = even_angles(width / 8, 180),
                         .axis = {middle, middle},
                         .noise = true};
  const StoredPhantom scan(spec, bench.threads());
  Settings plain{.center = middle, .device = bench.backend().device().name(), .threads = bench.threads()},
      solved = plain;
  plain.filter = Window::hann;
  solved.method = MethodKind::tv;
  OneSlice by_fbp(width / 2), by_tv(width / 2);
  reconstruct(scan, by_fbp, plain);
  Stopwatch watch;
  reconstruct(scan, by_tv, solved);
  const double seconds = watch.lap();
  bench.record({name, seconds, static_cast<double>(width * width * width) / seconds / 1e6, "Mvx/s",
                by_tv.error_against(spec.balls) / by_fbp.error_against(spec.balls)});
}

void solver_benchmarks(Bench& bench) {
  for (const MethodKind method : {MethodKind::sirt, MethodKind::cgls, MethodKind::mlem, MethodKind::tv})
    one_iteration(bench, method);
  one_iteration(bench, MethodKind::tv, 20);
  whole_solve(bench);
}

const Suite solver_suite(solver_benchmarks);

}  // namespace

}  // namespace hst::bench
