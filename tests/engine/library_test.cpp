// The C++ interface.
#include <algorithm>
#include <future>

#include "engine/api/memory_volume.hpp"
#include "engine/api/reconstruction.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/devices/reusing_backend.hpp"
#include "tests/engine/ball_scan.hpp"

namespace hst::test::ball {
namespace {

TEST_CASE("arrays on the host or the device, with or without gaps, give what a Source gives") {
  const Frames frames;
  Settings settings = plain();
  settings.projector =
      GENERATE(Projector::automatic, backend().device().is_gpu ? Projector::texture : Projector::exact);
  Engine engine(settings);
  MemoryVolume<> wanted;
  engine.reconstruct(frames.phantom, wanted);
  CHECK_THAT(wanted.view()(12, 27, 29), WithinRel(mu, 0.03));
  CHECK(offline(frames, settings).values == wanted.values());

  std::vector<std::uint16_t> sinograms(rows * count * (columns + 3));
  for (Index k = 0; k < count; ++k)
    for (Index row = 0; row < rows; ++row)
      std::copy_n(frames.projections().row(k, row), columns, &sinograms[(row * count + k) * (columns + 3)]);
  const OnDevice<std::uint16_t> gapped({rows, count, columns + 3}, sinograms), dense(scan_shape, frames.counts);
  const OnDevice<float> flat({1, rows, columns}, frames.flat);
  for (const auto projections : {dense.view(), gapped.view().transposed().columns({0, columns})}) {
    const OnDevice<float> volume(volume_shape, NAN);
    engine.reconstruct({projections, frames.angles, flat.view(), frames.scan().darks}, volume.view());
    CHECK(volume.values() == wanted.values());
  }
}

TEST_CASE("a second scan allocates nothing, and the pool keeps to the budget") {
  const Frames first, second(0, 2 * mu);
  ReusingBackend reusing(open_backend(device_name()));
  Settings settings = plain();
  settings.projector = Projector::automatic;
  MemoryVolume<> volume;
  const auto run = [&](const Source& scan) {
    Reconstruction(std::array<Backend*, 1>{&reusing}, reusing.begin_run({}), scan, settings, {}).complete(volume);
  };
  run(first.phantom);
  const Index allocations = reusing.allocations();
  run(second.phantom);
  CHECK(reusing.allocations() == allocations);
  CHECK(volume.values() == offline(second, settings).values);

  ReusingBackend tight(open_backend(device_name()));
  (tight.device().is_gpu ? settings.gpu_memory_bytes : settings.memory_bytes) = mib;
  tight.begin_run(Budgets::of(settings));
  for (Index bytes = 300 * kib; bytes < mib; bytes += 100 * kib) tight.allocate(bytes);
  CHECK(tight.memory().peak_bytes() <= mib);
}

TEST_CASE("a wrong call names its cause and leaves the engine usable") {
  const Frames frames;
  Engine engine(plain());
  Volume volume;
  const auto with = [&](const auto& change) {
    Scan scan = frames.scan();
    change(scan);
    engine.reconstruct(scan, volume.view);
  };
  CHECK_THROWS_WITH(with([](Scan& scan) { scan.projections.data = nullptr; }),
                    mentions("projections: the pointer is null"));
  CHECK_THROWS_WITH(with([](Scan& scan) { scan.flats.shape.rows = 3; }),
                    mentions("flats: the shape must be 1 x 22 x 47"));
  CHECK_THROWS_WITH(with([](Scan& scan) { scan.projections.row_stride = -columns; }), mentions("run backwards"));
  CHECK_THROWS_WITH(with([](Scan& scan) { scan.angles_deg = scan.angles_deg.first(4); }),
                    mentions("4 were given for 90"));
  CHECK_THROWS_WITH(with([&](Scan& scan) {
                      scan.flats.data = volume.values.data();
                      scan.flats.type = SampleType::uint8;
                      scan.darks = {};
                    }),
                    mentions("overlaps"));
  CHECK_THROWS_WITH(engine.reconstruct(frames.scan(), volume.view.planes({0, 3})), mentions("22 x 47 x 47, not 3 x"));
  Settings settings = plain();
  CHECK_THROWS_WITH(set(settings, "centre", "3"), mentions("no setting named 'centre'"));
  set(settings, "output", "a.h5");
  CHECK_THROWS_WITH(engine.configure(settings), mentions("'output' is for files"));

  const auto observed = [&](const Observer& observer) { engine.reconstruct(frames.scan(), volume.view, observer); };
  CHECK_THROWS_AS(observed({.on_progress = [](Index, Index) { throw std::domain_error("mine"); }}), std::domain_error);
  CHECK_THROWS_AS(observed({.should_stop = [] { return true; }}), Cancelled);
  CHECK_THROWS_WITH(observed({.on_progress = [&](Index, Index) { engine.min_max(volume.view); }}), mentions("busy"));
  observed({});
  CHECK(volume.values == offline(frames).values);
}

TEST_CASE("engines run at once") {
  const Frames frames;
  std::vector<std::future<Volume>> runs(3);
  for (auto& run : runs) run = std::async(std::launch::async, [&] { return offline(frames); });
  for (auto& run : runs) CHECK(run.get().values == offline(frames).values);
}

TEST_CASE("the single operations add up to a reconstruction") {
  const Frames frames;
  Settings settings = plain();
  settings.fft_layout = FftLayout::interleaved;
  Engine engine(settings);
  Volume lines(scan_shape), packed({count, rows / 2, 128}), back(scan_shape), volume;
  for (Index i = 0; i < scan_shape.size(); ++i) lines.values[i] = -std::log((frames.counts[i] - 100.0F) / 39900);
  engine.pack(lines.view, packed.view);
  CHECK(packed.view(5, 6, 2 * 29 + 1) == lines.view(5, 13, 29));
  engine.unpack(packed.view, back.view);
  CHECK(back.values == lines.values);
  CHECK_THROWS_WITH(engine.pack(lines.view, back.view), mentions("packed: the shape must be"));

  engine.ramp_filter(lines.view);
  engine.backproject(lines.view, frames.angles, volume.view, std::numbers::pi_v<float> / count);
  CHECK(relative_error(volume.values, offline(frames).values) < 1e-4);
  CHECK(engine.min_max(volume.view).max == *std::max_element(volume.values.begin(), volume.values.end()));
}

}  // namespace
}  // namespace hst::test::ball
