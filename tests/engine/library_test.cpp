// The C++, live and C interfaces.
#include <future>

#include "engine/devices.hpp"
#include "engine/memory_volume.hpp"
#include "engine/phantom.hpp"
#include "engine/reusing_backend.hpp"
#include "hst/hst.h"
#include "hst/hst.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

constexpr Index count = 90, rows = 22, columns = 47;
constexpr Shape scan_shape{count, rows, columns}, volume_shape{rows, columns, columns};
constexpr double center = 23.4, mu = 0.02;

// A ball of radius 7 at slice 12.5, row 27, column 29.
struct Frames {
  explicit Frames(double tilt_deg = 0, double attenuation = mu)
      : angles(even_angles(count, tilt_deg == 0 ? 180 : 360)),
        phantom({{{6, -4, 2, 7, attenuation}}, rows, columns, angles, {center, (rows - 1) / 2.0, tilt_deg}}) {
    for (Index k = 0; k < count; ++k)
      phantom.read({&k, 1}, {0, rows},
                   std::as_writable_bytes(std::span(counts).subspan(k * rows * columns, rows * columns)));
  }

  View<const std::uint16_t> projections() const { return dense_view(counts.data(), scan_shape); }
  Scan scan() const {
    return {projections(), angles, dense_view(flat.data(), {1, rows, columns}),
            dense_view(dark.data(), {1, rows, columns})};
  }
  void feed(Live& live) const {
    live.push_darks(scan().darks);
    live.push_flats(scan().flats);
    live.push(projections(), angles);
  }

  std::vector<double> angles;
  PhantomScan phantom;
  std::vector<std::uint16_t> counts = std::vector<std::uint16_t>(scan_shape.size());
  std::vector<float> flat = std::vector<float>(rows * columns, 40000), dark = std::vector<float>(rows * columns, 100);
};

struct Volume {
  explicit Volume(const Shape& shape = volume_shape)
      : values(shape.size(), NAN), view(dense_view(values.data(), shape)) {}
  std::vector<float> values;
  View<float> view;
};

Settings plain() {
  Settings settings;
  settings.device = device_name();
  settings.center = center;
  settings.projector = Projector::exact;
  return settings;
}

Volume offline(const Frames& frames, const Settings& settings = plain()) {
  Engine engine(settings);
  Volume volume(engine.volume_shape(frames.scan()));
  engine.reconstruct(frames.scan(), volume.view);
  return volume;
}

Volume all_slices(Live& live) {
  Volume volume(live.volume_shape());
  std::vector<Cut> cuts;
  for (Index slice = 0; slice < volume.view.shape.planes; ++slice) cuts.push_back(Cut::across(0, slice));
  live.slices(cuts, volume.view);
  return volume;
}

const LiveSpec spec{rows, columns, SampleType::uint16, count, 7};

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
  reconstruct(reusing, first.phantom, volume, reusing.begin_run(settings));
  const Index allocations = reusing.allocations();
  reconstruct(reusing, second.phantom, volume, reusing.begin_run(settings));
  CHECK(reusing.allocations() == allocations);
  CHECK(volume.values() == offline(second, settings).values);

  ReusingBackend tight(open_backend(device_name()));
  (tight.device().is_gpu ? settings.gpu_memory_bytes : settings.memory_bytes) = mib;
  tight.begin_run(settings);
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

TEST_CASE("live slices are those of the whole scan") {
  const double tilt = GENERATE(0.0, 20.0);
  const Frames frames(tilt);
  Settings settings = plain();
  settings.tilt_deg = tilt;
  settings.roll_deg = GENERATE(0.0, 3.0);
  if (GENERATE(false, true))
    for (const auto& [name, value] : {std::pair{"bin", "2"},
                                      {"zingers", "0.1"},
                                      {"paganin", "20"},
                                      {"energy", "20"},
                                      {"distance", "0.02"},
                                      {"pixel-size", "2"},
                                      {"filter", "hann"}})
      set(settings, name, value);
  CAPTURE(tilt, settings.roll_deg, settings.bin);
  const Volume wanted = offline(frames, settings);
  Live live(spec, settings);
  frames.feed(live);
  CHECK(relative_error(all_slices(live).values, wanted.values) < 1e-3);
  Volume whole(live.volume_shape());
  CHECK(live.volume(1, whole.view).in_window == count);
  CHECK(relative_error(whole.values, wanted.values) < 1e-3);
}

TEST_CASE("live cuts go any way, and a binned volume keeps its place") {
  const Frames frames;
  const Volume wanted = offline(frames);
  Live live(spec, plain());
  CHECK(all_slices(live).values == std::vector<float>(volume_shape.size()));
  live.push_darks(frames.scan().darks);
  live.push_flats(OnDevice<float>({1, rows, columns}, frames.flat).view());
  live.push(OnDevice<std::uint16_t>(scan_shape, frames.counts).view(), frames.angles);
  const Cut cuts[] = {Cut::across(1, 27), Cut::across(2, 29), {{0, 40, 3}, {1, -1, 0}, {0, 0, 1}}, Cut::across(0, 7.5)};
  const OnDevice<float> on_device({4, rows, 40}, NAN);
  live.slices(cuts, on_device.view());
  std::vector<float> expected;
  for (Index cut = 0; cut < 4; ++cut)
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < 40; ++j) {
        const View<float> v = wanted.view;
        expected.push_back(
            std::array{v(i, 27, j), v(i, j, 29), v(i, 40 - i, 3 + j), (v(7, i, j) + v(8, i, j)) / 2}[cut]);
      }
  CHECK(relative_error(on_device.values(), expected) < 1e-4);

  const Index bin = GENERATE(2, 3);
  Volume binned(live.volume_shape(bin));
  live.volume(bin, binned.view);
  const auto [depth, side, _] = binned.view.shape;
  std::array<double, 4> moments{};
  for (Index i = 0; i < binned.view.shape.size(); ++i)
    if (const double value = binned.values[i]; value > mu / 10) {
      const Index at[] = {i / side / side, i / side % side, i % side};
      for (int d = 0; d < 3; ++d) moments[d] += value * (at[d] * bin + (bin - 1) / 2.0);
      moments[3] += value;
    }
  CHECK(depth == rows / bin);
  CHECK_THAT(moments[0] / moments[3], WithinAbs(12.5, 0.15));
  CHECK_THAT(moments[1] / moments[3], WithinAbs(27, 0.15));
  CHECK_THAT(moments[2] / moments[3], WithinAbs(29, 0.15));
  CHECK_THAT(binned.view(12 / bin, 27 / bin, 29 / bin), WithinRel(mu, 0.05));
}

TEST_CASE("the window slides, and takes new flats and a new centre") {
  Frames before, after(0, 2 * mu);
  Settings settings = plain();
  settings.center = 10;
  Live live(spec, settings);
  before.feed(live);
  live.push(before.projections().planes({0, 11}), std::span(before.angles).first(11));
  for (float& value : after.flat) value *= 1.1F;
  after.feed(live);
  live.set_center(center);
  CHECK(relative_error(all_slices(live).values, offline(after).values) < 1e-4);
  CHECK(live.status().processed == 2 * count + 11);
  live.clear();
  CHECK(live.status().in_window == 0);
}

TEST_CASE("a new centre moves a rolled axis along the detector's rows") {
  const Frames frames;
  Settings settings = plain();
  settings.roll_deg = 10;
  settings.filter = Window::parzen;
  const Volume wanted = offline(frames, settings);
  settings.center = center - 4;
  Live live(spec, settings);
  frames.feed(live);
  live.set_center(center);
  CHECK(relative_error(all_slices(live).values, wanted.values) < 0.1);  // Rows are interpolated once more.
}

TEST_CASE("a full window of angles in radians gets one warning") {
  Frames frames;
  for (double& angle : frames.angles) angle = radians(angle);
  std::string heard;
  Live live(spec, plain(), {.on_message = [&](Severity severity, const std::string& text) {
              if (severity == Severity::warning) heard += text;
            }});
  frames.feed(live);
  all_slices(live);
  CHECK_THAT(std::exchange(heard, ""), mentions("lacks a wedge of 176.9 degrees"));
  all_slices(live);
  CHECK(heard.empty());
}

TEST_CASE("a full queue drops frames and counts them") {
  const Frames frames;
  std::function<void()> meanwhile;
  Live live({rows, columns, SampleType::uint16, count, 5, WhenFull::drop}, plain(), {.should_stop = [&] {
              if (meanwhile) std::exchange(meanwhile, nullptr)();
              return false;
            }});
  live.push_flats(frames.scan().flats);
  live.push(frames.projections().planes({0, 1}), std::span(frames.angles).first(1));
  Volume volume;
  live.volume(1, volume.view);
  // A request holds the window while it asks its observer, so the worker can finish none of these.
  Index taken = 0;
  meanwhile = [&] {
    CHECK_THROWS_WITH(live.clear(), mentions("callback"));
    taken = std::async(std::launch::async, [&] { return live.push(frames.projections(), frames.angles); }).get();
  };
  live.volume(1, volume.view);
  const LiveStatus status = live.volume(1, volume.view);
  CHECK(std::vector{taken, status.pushed, status.dropped, status.in_window} ==
        std::vector<Index>{5, count + 1, count - 5, 6});
}

TEST_CASE("the live engine refuses wrong calls and goes on") {
  const Frames frames;
  Settings settings = plain();
  CHECK_THROWS_WITH(Live({rows, columns}, settings), mentions("window must be from 1"));
  settings.memory_bytes = settings.gpu_memory_bytes = 100 * kib;
  CHECK_THROWS_WITH(Live(spec, settings), mentions("but the budget is 100 KiB"));
  settings.center.reset();
  CHECK_THROWS_WITH(Live(spec, settings), mentions("set the center"));

  Live live(spec, plain());
  CHECK_THROWS_WITH(live.push(frames.projections(), frames.angles), mentions("push flats before"));
  live.push_darks(frames.scan().darks);
  live.push_flats(frames.scan().darks);
  CHECK_THROWS_WITH(live.push(frames.projections(), frames.angles), mentions("no brighter than the darks"));
  CHECK_THROWS_WITH(live.push(frames.scan().flats, std::vector{0.0}), mentions("must be uint16, not float32"));
  CHECK_THROWS_WITH(live.push(frames.projections().columns({0, 9}), frames.angles), mentions("22 x 47, not"));
  CHECK_THROWS_WITH(live.slices(std::vector{Cut::across(0, NAN)}, Volume({1, 2, 2}).view), mentions("not finite"));
  frames.feed(live);
  CHECK(relative_error(all_slices(live).values, offline(frames).values) < 1e-4);
}

TEST_CASE("the C interface gives the same values, and codes for exceptions") {
  Frames frames;
  const std::string device = "device=" + device_name();
  const char *settings[] = {device.c_str(), "center = 23.4", "projector=exact", nullptr}, *wrong[] = {"bin=0", nullptr};
  hst_engine* engine = nullptr;
  REQUIRE(hst_engine_create(settings, nullptr, &engine) == HST_OK);
  const hst_scan scan{{frames.counts.data(), HST_UINT16, {count, rows, columns}},
                      frames.angles.data(),
                      {frames.flat.data(), HST_FLOAT32, {1, rows, columns}},
                      {frames.dark.data(), HST_FLOAT32, {1, rows, columns}}};
  Volume volume, other;
  const hst_array out{volume.values.data(), HST_FLOAT32, {rows, columns, columns}};
  const auto refused = [](hst_status status, hst_status code, const char* words) {
    CHECK(status == code);
    CHECK_THAT(hst_last_error(), mentions(words));
  };
  double value = 0;
  refused(hst_result(engine, "center", &value), HST_WRONG_CALL, "before the first");
  refused(hst_engine_configure(engine, wrong), HST_WRONG_CALL, "bin");
  refused(hst_reconstruct(nullptr, &scan, &out, nullptr), HST_WRONG_CALL, "engine: the pointer is null");
  refused(hst_ramp_filter(engine, &scan.projections), HST_WRONG_CALL, "must be float32");
  const hst_callbacks stop{.should_stop = [](void*) { return 1; }},
      thrower{.should_stop = [](void*) -> int { throw 1; }};
  refused(hst_reconstruct(engine, &scan, &out, &stop), HST_CANCELLED, "cancelled");
  refused(hst_reconstruct(engine, &scan, &out, &thrower), HST_FAILED, "callback threw");
  CHECK(hst_reconstruct(engine, &scan, &out, nullptr) == HST_OK);
  CHECK(volume.values == offline(frames).values);
  CHECK((hst_result(engine, "center", &value) == HST_OK && value == center));

  using Ends = std::pair<View<const std::uint16_t>, View<float>>;
  Ends ends{frames.projections(), other.view};
  hst_transfer transfer{&ends, [](void*, Index, Index, Index, void*) { return 5; }, nullptr,
                        [](void* user, Index slice, Index row, Index some, const void* samples) {
                          std::memcpy(static_cast<Ends*>(user)->second.row(slice, row), samples, some * columns * 4);
                          return 0;
                        }};
  refused(hst_reconstruct_through(engine, &scan, &transfer, nullptr), HST_FAILED, "read function returned 5");
  transfer.read = [](void* user, Index k, Index row, Index some, void* samples) {
    std::memcpy(samples, static_cast<Ends*>(user)->first.row(k, row), some * columns * 2);
    return 0;
  };
  CHECK(hst_reconstruct_through(engine, &scan, &transfer, nullptr) == HST_OK);
  CHECK(other.values == volume.values);

  hst_live* live = nullptr;
  const hst_live_spec live_spec{rows, columns, HST_UINT16, count};
  const hst_cut cut{{12, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  const hst_array image{other.values.data(), HST_FLOAT32, {1, columns, columns}};
  hst_live_counts counts{};
  REQUIRE(hst_live_create(&live_spec, settings, nullptr, nullptr, &live) == HST_OK);
  CHECK(hst_live_push_darks(live, &scan.darks) + hst_live_push_flats(live, &scan.flats) == HST_OK);
  CHECK(hst_live_push(live, &scan.projections, scan.angles_deg) == HST_OK);
  CHECK((hst_live_slices(live, &cut, &image, &counts) == HST_OK && counts.in_window == count));
  CHECK_THAT(other.view(0, 27, 29), WithinRel(volume.view(12, 27, 29), 1e-4F));
  hst_live_destroy(live);

  frames.flat[100] = 0;
  const char *size[] = {"size=3", nullptr}, *options[] = {"bins=5", "unit=r_mm", "solid_angle=false", nullptr};
  const hst_array cleaned{other.values.data(), HST_FLOAT32, {1, rows, columns}};
  const hst_calibration calibration{0.1, 1e-3, 2e-3, 0, 0, 0, 1e-4, 1e-4};
  hst_integration* integration = nullptr;
  float pattern[5]{};
  CHECK(hst_median(engine, &scan.flats, &cleaned, size) == HST_OK);
  REQUIRE(hst_integration_create(engine, &calibration, rows, columns, options, nullptr, frames.dark.data(), nullptr,
                                 &integration) == HST_OK);
  hst_engine_destroy(engine);
  CHECK(hst_integrate(integration, &cleaned, pattern, nullptr, nullptr) == HST_OK);
  for (const float intensity : pattern) CHECK_THAT(intensity, WithinRel(39900.0F, 1e-5F));
  hst_integration_destroy(integration);
}

}  // namespace
}  // namespace hst::test
