// The median, integration and min/max, on float32 frames in the device's memory.
// compare_cupy.py runs the same cases in CuPy.
#include <algorithm>

#include "hst/azimuthal.hpp"
#include "hst/integrator.hpp"
#include "hst/median.hpp"
#include "hst/statistics.hpp"
#include "tools/bench/benchmark.hpp"

namespace hst::bench {
namespace {

// On a GPU, far more than its cache holds.
Shape stack_shape(const Bench& bench) {
  return bench.quick() ? Shape{2, 100, 150} : Shape{bench.on_gpu() ? 16 : 4, 2048, 2048};
}

void record(Bench& bench, const std::string& name, double seconds, Index pixels, double error) {
  bench.record({name, seconds, static_cast<double>(pixels) / seconds / 1e9, "Gpx/s", error, "copy",
                bench.copy_bytes_a_second() / 8e9});
}

// Against sorting, at pixels of the first plane whose window lies inside it.
double median_error(const std::vector<float>& got, const Shape& shape, const MedianFilter& filter) {
  RelativeError error;
  std::vector<float> window(Index{filter.rows} * filter.columns);
  for (Index sample = 0; sample < 200; ++sample) {
    const Index top = sample * 37 % (shape.rows - filter.rows + 1),
                left = sample * 101 % (shape.columns - filter.columns + 1);
    for (Index i = 0; i < std::ssize(window); ++i)
      window[i] = noise_at((top + i / filter.columns) * shape.columns + left + i % filter.columns);
    const float pixel = window[window.size() / 2];
    std::ranges::sort(window);
    const float median = window[window.size() / 2];
    error.add(got[(top + filter.rows / 2) * shape.columns + left + filter.columns / 2],
              filter.replace == Replace::all || pixel - median > static_cast<float>(filter.threshold) ? median : pixel);
  }
  return error.l2();
}

// Each call takes the next `at_once` planes.
void median(Bench& bench, const std::string& name, const MedianFilter& filter, const Shape& shape, Index at_once) {
  if (!bench.wants(name)) return;
  Backend& backend = bench.backend();
  const Buffer in = device_noise(backend, shape.size()), out = backend.allocate(in.bytes());
  Index call = 0;
  const double seconds = bench.seconds([&] {
    const Range planes = Range{0, shape.planes}.piece(call++ % (shape.planes / at_once), at_once);
    backend.median({in.view<float>(shape).planes(planes), out.view<float>(shape).planes(planes), filter});
  });
  const Index pixels = shape.rows * shape.columns;
  record(bench, name, seconds, at_once * pixels,
         median_error(backend.download(out.as<float>(), pixels), shape, filter));
}

void medians(Bench& bench) {
  const Shape stack = stack_shape(bench);
  for (const int side : {3, 5, 7, 15, 31, 83})
    median(bench, concat("image/median/", side, 'x', side), {side, side}, stack, 1);
  // As reconstruction calls it: on slabs of projections, and on sinograms.
  const Shape slab = bench.quick() ? stack : Shape{32 * stack.planes, 66, stack.columns};
  median(bench, "image/median/zingers", {3, 3, Edges::reflect, Replace::bright_outliers, 0.5}, slab, slab.planes);
  for (const int columns : {21, 61})
    median(bench, concat("image/median/1x", columns), {1, columns, Edges::reflect}, stack, stack.planes);
}

// Rings about the middle, with each pixel shared between the two nearest.
std::vector<std::vector<TableEntry>> ring_bins(const Shape& shape, Index bins) {
  std::vector<std::vector<TableEntry>> entries(bins);
  for (Index row = 0, index = 0; row < shape.rows; ++row)
    for (Index column = 0; column < shape.columns; ++column, ++index) {
      const double place = std::hypot(2 * row + 1 - shape.rows, 2 * column + 1 - shape.columns) /
                           std::hypot(shape.rows, shape.columns) * static_cast<double>(bins - 1);
      const auto bin = static_cast<Index>(place);
      entries[bin].push_back({narrow<std::int32_t>(index), static_cast<float>(bin + 1 - place)});
      entries[bin + 1].push_back({narrow<std::int32_t>(index), static_cast<float>(place - bin)});
    }
  return entries;
}

// `error_of` gets the merged and the summed pattern of the first frame.
using ErrorOf = std::function<double(const std::vector<float>& merged, const std::vector<float>& sums)>;

void time_integration(Bench& bench, const std::string& prefix, Integrator& integrator, Index bins,
                      const ErrorOf& error_of) {
  Backend& backend = bench.backend();
  const Shape shape = stack_shape(bench), results{4, shape.planes, bins};
  const Buffer frames = device_noise(backend, shape.size()),
               memory = backend.allocate(results.size() * bytes_of<float>);
  const View<float> out = memory.view<float>(results);
  for (const auto& [suffix, at_once] : {std::pair{"/frame", Index{1}}, {"/stack", shape.planes}}) {
    if (!bench.wants(prefix + suffix)) continue;
    Index call = 0;
    const double seconds = bench.seconds([&, count = at_once] {
      const Index first = call++ * count % shape.planes;
      integrator.integrate(frames.view<float>(shape).planes({first, first + count}),
                           {out.row(0, first), out.row(1, first), out.row(2, first), out.row(3, first)},
                           Memory::device);
    });
    record(bench, prefix + suffix, seconds / static_cast<double>(at_once), shape.rows * shape.columns,
           error_of(backend.download(out.row(0, 0), bins), backend.download(out.row(1, 0), bins)));
  }
}

bool wants_either(const Bench& bench, const std::string& prefix) {
  return bench.wants(prefix + "/frame") || bench.wants(prefix + "/stack");
}

void callers_table(Bench& bench) {
  if (!wants_either(bench, "image/integrate")) return;
  const Shape shape = stack_shape(bench);
  const Index bins = bench.quick() ? 50 : 980;
  const auto rings = ring_bins(shape, bins);
  const Index length = std::ssize(std::ranges::max(rings, {}, &std::vector<TableEntry>::size));
  std::vector<TableEntry> entries(bins * length);
  for (Index bin = 0; bin < bins; ++bin) std::ranges::copy(rings[bin], entries.begin() + bin * length);
  Integrator integrator(bench.backend(), convert_table({entries, bins}, shape.rows, shape.columns));
  time_integration(bench, "image/integrate", integrator, bins, [&](const auto&, const std::vector<float>& sums) {
    RelativeError error;
    for (Index bin = 0; bin < bins; ++bin) {
      double sum = 0;
      for (const TableEntry& entry : rings[bin]) sum += double{entry.coefficient} * noise_at(entry.index);
      error.add(sums[bin], sum);
    }
    return error.l2();
  });
}

// With pixel splitting, a dark and a flat. The first frame is twice the flat above the dark.
void corrected(Bench& bench) {
  if (!wants_either(bench, "image/azimuthal")) return;
  const Shape shape = stack_shape(bench);
  const Calibration calibration{0.2, 0.4e-4 * shape.rows, 0.5e-4 * shape.columns, 0.02, -0.01, 0, 1e-4, 1e-4, 1e-10};
  const AzimuthalPlan plan = plan_azimuthal(calibration, shape.rows, shape.columns, {}, {}, bench.threads());
  std::vector<float> dark(plan.norm.size());
  for (Index i = 0; i < std::ssize(dark); ++i) dark[i] = noise_at(i) - 2 * plan.norm[i];
  Integrator integrator(bench.backend(), plan.table, {.dark = dark, .norm = plan.norm});
  time_integration(bench, "image/azimuthal", integrator, plan.table.bins,
                   [](const std::vector<float>& merged, const auto&) {
                     RelativeError error;
                     for (const float value : merged) error.add(value, 2);
                     return error.l2();
                   });
}

void min_max(Bench& bench) {
  if (!bench.wants("image/min-max")) return;
  Backend& backend = bench.backend();
  const Index count = bench.quick() ? 100'000 : bench.on_gpu() ? gib : 64 * mib;
  const Buffer values = device_noise(backend, count), result = backend.allocate(bytes_of<Statistics>);
  const double seconds = bench.seconds([&] {
    backend.statistics(values.view<float>({1, 1, count}), result.as<Statistics>());
  });
  float least = INFINITY;
  for (Index i = 0; i < std::min(count, 4 * mib); ++i) least = std::min(least, noise_at(i));  // It repeats from there.
  record(bench, "image/min-max", seconds, count,
         std::abs(backend.download(result.as<Statistics>(), 1)[0].min / least - 1));
}

void image_benchmarks(Bench& bench) {
  medians(bench);
  callers_table(bench);
  corrected(bench);
  min_max(bench);
}

const Suite image_suite(image_benchmarks);

}  // namespace
}  // namespace hst::bench
