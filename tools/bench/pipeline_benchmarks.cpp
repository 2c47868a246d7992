// The whole engine, from counts in host memory to a volume in host memory, beside its own backprojection alone.
#include <algorithm>
#include <cstring>

#include "engine/api/memory_volume.hpp"
#include "engine/phantom/phantom.hpp"
#include "filters/base/thread_pool.hpp"
#include "filters/device/fft.hpp"
#include "hst/reconstruct.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/bench/reference.hpp"

namespace hst::bench {
namespace {

// Noisy counts, between a dark of 0 and a flat of 40000.
class NoiseScan final : public Source {
 public:
  NoiseScan(const Shape& shape, double range_deg, int threads)
      : info_{"noise",       shape.planes,       shape.rows,
              shape.columns, SampleType::uint16, even_angles(shape.planes, range_deg),
              {{1}}},
        memory_(shape.size()),
        counts_(dense_view(memory_.data(), shape)) {
    ThreadPool(threads).for_each(shape.planes, [&](Index k, int) {
      for (Index i = k * counts_.plane_stride; i < (k + 1) * counts_.plane_stride; ++i)
        memory_[i] = static_cast<std::uint16_t>(30000 + 5000 * noise_at(i));
    });
  }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override {
    const std::size_t bytes = out.size() / projections.size();
    for (std::size_t i = 0; i < projections.size(); ++i)
      std::memcpy(&out[i * bytes], counts_.row(projections[i], rows.begin), bytes);
  }
  void read_reference(Reference, Index, Range, std::span<float> out) const override {
    std::fill(out.begin(), out.end(), 40000);
  }

  double attenuation(Index k, Index v, Index u) const { return -std::log(counts_(k, v, u) / 40000.0); }

 private:
  ScanInfo info_;
  std::vector<std::uint16_t> memory_;
  View<std::uint16_t> counts_;
};

// Keeps its memory from run to run, as beamline software would.
class ReusedVolume final : public MemoryVolume<> {
  void begin(const VolumeInfo& volume) override {
    if (values().empty()) MemoryVolume::begin(volume);
  }
};

double error_of(const NoiseScan& scan, View<const float> volume, const Axis& axis) {
  const ScanInfo& info = scan.info();
  const Index length = fast_fft_length(2 * info.columns);
  const auto filtered = [&](Index k, Index v, Index u) {
    return reference::ramp_filtered([&](Index i) { return i < info.columns ? scan.attenuation(k, v, i) : 0; }, length,
                                    u);
  };
  const Grid grid = Grid::centred(info.columns);
  RelativeError error;
  for (Index trial = 1; trial <= 6; ++trial) {
    const Index s = trial * volume.shape.planes / 7, i = trial * grid.rows / 7, j = trial * 3 % 7 * grid.columns / 7;
    const double sum = reference::backprojected(filtered, {info.projections, info.rows, info.columns}, info.angles_deg,
                                                {axis, s - (volume.shape.planes - 1) / 2.0}, grid.x(j), grid.y(i));
    error.add(volume(s, i, j), sum * std::cos(radians(axis.tilt_deg)) * std::numbers::pi / info.projections);
  }
  return error.l2();
}

void pipeline(Bench& bench, const std::string& name, double tilt_deg) {
  if (!bench.wants(name)) return;
  const Index width = bench.quick() ? 48 : bench.on_gpu() ? 1024 : 256;
  const NoiseScan scan({width, width, width}, tilt_deg == 0 ? 180 : 360, bench.threads());
  Settings settings;
  settings.center = width / 2.0 + 0.3;
  settings.tilt_deg = tilt_deg;
  settings.padding = Padding::zero;
  settings.device = bench.backend().device().name();
  settings.threads = bench.threads();
  ReusedVolume volume;
  Report report;
  const double seconds = bench.seconds([&] { report = reconstruct(scan, volume, settings); });

  const double updates = static_cast<double>(volume.view().shape.size() * width) / (bench.on_gpu() ? 1e12 : 1e9);
  const auto alone = std::find_if(report.seconds.begin(), report.seconds.end(),
                                  [](const auto& stage) { return stage.first == "backproject"; });
  bench.record({name, seconds, updates / seconds, bench.on_gpu() ? "TU/s" : "GU/s",
                error_of(scan, volume.view(), {*settings.center, (width - 1) / 2.0, tilt_deg}), "its backprojection",
                updates / alone->second});
}

void pipeline_benchmarks(Bench& bench) {
  pipeline(bench, "pipeline/tomography", 0);
  pipeline(bench, "pipeline/laminography", 20);
}

const Suite pipeline_suite(pipeline_benchmarks);

}  // namespace
}  // namespace hst::bench
