// The stages before backprojection, in pixels a second. Each stands beside a plain copy of as many floats.
#include <algorithm>

#include "filters/stages/correct.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/phase.hpp"
#include "filters/stages/quantize.hpp"
#include "filters/stages/ramp.hpp"
#include "filters/stages/stripes/steady.hpp"
#include "hst/median.hpp"
#include "hst/statistics.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/reference.hpp"

namespace hst::bench {
namespace {

// A batch as the pipeline has it: [projection][row][column].
Shape batch_shape(const Bench& bench) {
  return bench.quick() ? Shape{96, 4, 128} : bench.on_gpu() ? Shape{2048, 64, 2048} : Shape{2048, 4, 2048};
}

// As the planner chooses them where memory is ample.
Index tile_bytes(const Bench& bench, Index on_a_gpu) {
  return Arena(bench.backend(), bench.threads()).machine().tile_bytes(on_a_gpu);
}

void record(Bench& bench, const std::string& name, const std::function<void()>& work, std::optional<double> error) {
  const double seconds = bench.seconds(work);
  bench.record({name, seconds, static_cast<double>(batch_shape(bench).size()) / seconds / 1e9, "Gpx/s", error, "copy",
                bench.copy_bytes_a_second() / 8e9});
}

void correction(Bench& bench) {
  if (!bench.wants("stage/correct")) return;
  Backend& backend = bench.backend();
  const Shape shape = batch_shape(bench), image{1, shape.rows, shape.columns};
  const Buffer out = device_noise(backend, shape.size()), raw = backend.allocate(shape.size() * 2);
  const Buffer altered = backend.upload(std::vector<Counter>{0}),
               mixes = backend.upload(std::vector<FlatMix>(shape.planes));
  const Buffer dark = backend.upload(std::vector<float>(image.size(), 100));
  const Buffer beam = backend.upload(std::vector<float>(image.size(), 40000));
  backend.map({Quantize<std::uint16_t>{raw.view<std::uint16_t>(shape), out.view<float>(shape), -2, 10000,
                                       altered.as<Counter>()}});
  const auto work = [&] {
    backend.map({Correct<std::uint16_t>{out.view<float>(shape),
                                        raw.view<std::uint16_t>(shape),
                                        dark.view<float>(image),
                                        beam.view<float>(image),
                                        mixes.as<FlatMix>(),
                                        false,
                                        true,
                                        {},
                                        altered.as<Counter>(),
                                        Mending::counts}});
  };
  work();
  const auto counts = backend.download(raw.as<std::uint16_t>(), image.size());
  const auto got = backend.download(out.as<float>(), image.size());
  RelativeError error;
  for (Index i = 0; i < image.size(); ++i) error.add(got[i], -std::log((counts[i] - 100.0) / 40000));
  record(bench, "stage/correct", work, error.l2());
}

void ramp(Bench& bench, const std::string& name, FftLayout layout) {
  if (!bench.wants(name)) return;
  const Shape shape = batch_shape(bench);
  const Buffer memory = device_noise(bench.backend(), shape.size());
  const View<float> sinograms = memory.view<float>(shape).transposed();
  const RampSpec spec{sinograms.shape, Window::ramp, 1,
                      Padding::zero,   layout,       tile_bytes(bench, RampFilter::gpu_tile_bytes)};
  Arena arena(bench.backend(), bench.threads());
  const RampFilter filter(arena, spec);
  filter.apply(sinograms);
  const auto got = bench.backend().download(memory.as<float>(), shape.columns);
  const auto padded = [&](Index i) { return i < shape.columns ? noise_at(i) : 0.0; };
  RelativeError error;
  for (Index u = 0; u < shape.columns; u += 7) error.add(got[u], reference::ramp_filtered(padded, spec.length(), u));
  // Twice the filter keeps the top frequency as it is, so that repeats do not sink into subnormal numbers.
  const Buffer twos = bench.backend().upload(std::vector<float>(shape.planes, 2));
  record(
      bench, name, [&] { filter.apply(sinograms, twos.as<float>()); }, error.l2());
}

void reduction(Bench& bench) {
  if (!bench.wants("stage/min-max")) return;
  const Shape shape = batch_shape(bench);
  const Buffer values = device_noise(bench.backend(), shape.size());
  const Buffer results = bench.backend().allocate(shape.rows * bytes_of<Statistics>);
  const auto work = [&] {
    bench.backend().statistics(values.view<float>(shape).transposed(), results.as<Statistics>());
  };
  work();
  double sum = 0;
  for (Index k = 0; k < shape.planes; ++k)
    for (Index u = 0; u < shape.columns; ++u) sum += noise_at(k * shape.rows * shape.columns + u);
  record(bench, "stage/min-max", work,
         std::abs(bench.backend().download(results.as<Statistics>(), 1)[0].sum / sum - 1));
}

// The error is that of a cosine's amplitude, away from the edges.
void paganin(Bench& bench) {
  if (!bench.wants("stage/paganin")) return;
  Backend& backend = bench.backend();
  const Shape shape{batch_shape(bench).planes / 8, batch_shape(bench).rows * 8, batch_shape(bench).columns};
  constexpr double length = 4, frequency = 0.05, pi = std::numbers::pi;
  std::vector<float> wave(shape.columns);
  for (Index u = 0; u < shape.columns; ++u) wave[u] = static_cast<float>(std::cos(2 * pi * frequency * u));
  const Buffer row = backend.upload(wave), in = backend.allocate(shape.size() * 4), out = backend.allocate(in.bytes());
  backend.map({CopyValues{in.view<float>(shape), {row.as<float>(), shape, 0, 0}}});
  Arena arena(backend, bench.threads());
  const PhaseFilter filter(arena, {{length}, shape, tile_bytes(bench, PhaseRetrieval::gpu_tile_bytes)});
  const auto work = [&] { filter.apply(in.view<float>(shape), 0, out.view<float>(shape)); };
  work();
  const auto got = backend.download(out.as<float>(), shape.columns);
  RelativeError error;
  for (Index u = 48; u < shape.columns - 48; ++u)
    error.add(got[u], wave[u] / (1 + std::pow(2 * pi * length * frequency, 2)));
  record(bench, "stage/paganin", work, error.l2());
}

// hst-bench's image benchmarks give the median's error.
void zingers(Bench& bench) {
  if (!bench.wants("stage/zingers")) return;
  const Shape shape = batch_shape(bench);
  const Buffer in = device_noise(bench.backend(), shape.size()), out = bench.backend().allocate(in.bytes());
  const MedianFilter filter{3, 3, Edges::reflect, Replace::bright_outliers, 0.5};
  record(bench, "stage/zingers",
         [&] {
           bench.backend().median({in.view<const float>(shape), out.view<float>(shape), filter});
         },
         {});
}

// The error is what a sinogram loses that is constant along its rows, and so has no stripes.
void stripes(Bench& bench, const std::string& name, Stripes method) {
  if (!bench.wants(name)) return;
  Backend& backend = bench.backend();
  const Shape shape = batch_shape(bench);
  const Buffer memory = device_noise(backend, shape.size());
  const View<float> sinograms = memory.view<float>(shape).transposed();
  std::vector<float> level(shape.planes * shape.columns);
  for (Index i = 0; i < std::ssize(level); ++i) level[i] = noise_at(i / shape.columns);
  const Buffer uniform = backend.upload(level);
  Arena arena(backend);
  const StripeSpec spec{method, sinograms.shape, true, tile_bytes(bench, StripeRemoval::gpu_tile_bytes)};
  std::function<void(View<float>)> remove;
  if (method == Stripes::automatic)
    remove = [steady =
                  std::make_shared<SteadyRemover>(arena, spec, Axis{(shape.columns - 1) / 2.0})](View<float> some) {
      steady->apply(some, 0, {0, some.shape.planes});
    };
  else
    remove = [plain = std::shared_ptr(make_stripe_remover(arena, spec))](View<float> some) { plain->apply(some); };
  remove(uniform.view<float>({1, shape.planes, shape.columns}));
  const auto got = backend.download(uniform.as<float>(), std::ssize(level));
  RelativeError error;
  for (Index i = 0; i < std::ssize(level); ++i) error.add(got[i], level[i]);
  record(
      bench, name, [&] { remove(sinograms); }, error.l2());
}

void stage_benchmarks(Bench& bench) {
  correction(bench);
  ramp(bench, "stage/ramp/interleaved", FftLayout::interleaved);
  ramp(bench, "stage/ramp/planar", FftLayout::planar);
  reduction(bench);
  zingers(bench);
  stripes(bench, "stage/stripes/vo", Stripes::vo);
  stripes(bench, "stage/stripes/wavelet", Stripes::wavelet);
  stripes(bench, "stage/stripes/auto", Stripes::automatic);
  stripes(bench, "stage/stripes/sort", Stripes::sort);
  stripes(bench, "stage/stripes/mean", Stripes::mean);
  paganin(bench);
}

const Suite stage_suite(stage_benchmarks);

}  // namespace
}  // namespace hst::bench
