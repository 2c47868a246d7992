// The planner and the pipeline: budgets, cuts and failures.
#include <atomic>

#include "engine/api/memory_volume.hpp"
#include "engine/devices/budgets.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/phantom/phantom.hpp"
#include "engine/plan/make_job.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/scan_session.hpp"
#include "engine/settings/table.hpp"
#include "filters/base/ranges.hpp"
#include "hst/reconstruct.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

Settings settings_from(std::initializer_list<std::pair<const char*, const char*>> values) {
  Settings settings;
  settings.device = device_name();
  settings.threads = 3;
  for (const auto& [name, text] : values) find_setting(name).set(settings, text);
  return settings;
}

// A phantom that pretends to be stored in blocks, counts the rows read, and can fail.
class WatchedScan final : public Source {
 public:
  explicit WatchedScan(const PhantomSpec& spec) : phantom_(spec), info_(phantom_.info()) {}
  WatchedScan(Index rows, Index block_projections = 1, Index block_rows = 1)
      : phantom_({grainy_ball(40, rows), rows, 40, even_angles(60, 360), {19.5, (rows - 1) / 2.0}}),
        info_(phantom_.info()) {
    info_.block_projections = block_projections;
    info_.block_rows = block_rows;
  }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override {
    if (rows.contains(broken_row)) throw Error("row is broken");
    frames_read += std::ssize(projections);
    rows_read += std::ssize(projections) * rows.size();
    phantom_.read(projections, rows, out);
  }
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override {
    phantom_.read_reference(kind, frame, rows, out);
  }

  Index broken_row = -1;
  mutable std::atomic<Index> frames_read = 0, rows_read = 0;

 private:
  PhantomScan phantom_;
  ScanInfo info_;
};

class WatchedVolume final : public MemoryVolume<> {
 public:
  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    if (slice == broken_slice) throw Error("disk is full");
    MemoryVolume::write(slice, rows, samples);
  }
  void commit(Range slices) override {
    committed += slices.size();
    ++slabs;
  }
  void finish() override { finished = true; }

  Index broken_slice = -1;
  std::atomic<Index> committed = 0, slabs = 0;
  bool finished = false;
};

ScanInfo scan_of(const Shape& shape, double range_deg) {
  return {
      "scan", shape.planes, shape.rows, shape.columns, SampleType::uint16, even_angles(shape.planes, range_deg), {{4}},
      4};
}

const Machine h100{{true, 0, 90, "H100"}, 100 * gib, 70 * gib, 16};

TEST_CASE("every setting prints what it parses") {
  const Settings settings = settings_from({{"slices", "3:40:5"},
                                           {"region", "1:5,2:9"},
                                           {"sweep", "tilt=-1.5:2:0.25"},
                                           {"unsharp", "0.5,1"},
                                           {"memory", "1.5G"},
                                           {"filter", "Shepp-Logan"},
                                           {"pixel_size", "0.65"}});
  CHECK(settings.memory_bytes == 1536 * mib);
  CHECK(settings.filter == Window::shepp_logan);
  CHECK(find_setting("sweep").get(settings) == "tilt=-1.5:2:0.25");
  Settings copy;
  for (const Setting& setting : settings_table()) setting.set(copy, setting.get(settings));
  for (const Setting& setting : settings_table()) CHECK(setting.get(copy) == setting.get(settings));
  copy.cutoff = NAN;
  CHECK_THROWS_WITH(validate(copy), mentions("--cutoff"));
}

TEST_CASE("the planner picks the fastest projector that fits the geometry and the GPU") {
  const auto planned = [](const Settings& settings, Index angles, double range_deg, int capability = 90) {
    Machine machine = h100;
    machine.device.compute_capability = capability;
    return *make_plan(make_job(scan_of({angles, 512, 512}, range_deg), settings).job, machine, {0, 512})
                .approach.projector;
  };
  const Settings upright = settings_from({{"center", "250"}, {"roll", "2"}}),
                 tilted = settings_from({{"center", "250"}, {"tilt", "20"}});
  CHECK(planned(upright, 720, 180).projector == Projector::tensor);
  CHECK(planned(upright, 720, 180, 75).projector == Projector::exact);
  CHECK(planned(settings_from({{"center", "250"}, {"slices", "7"}}), 720, 180).projector == Projector::exact);
  CHECK(planned(settings_from({{"center", "250"}, {"burst", "16"}}), 720, 180).symmetry == Symmetry{2, 1});
  CHECK(planned(tilted, 720, 360).symmetry == Symmetry{4, 1});
  CHECK(planned(tilted, 722, 360).symmetry == Symmetry{2, 2});
  CHECK(planned(tilted, 721, 360).symmetry == Symmetry{});
  CHECK(planned(settings_from({{"center", "250"}, {"tilt", "20"}, {"region", "0:99,0:99"}}), 720, 360).symmetry ==
        Symmetry{});
  CHECK_THROWS_WITH(planned(settings_from({{"center", "250"}, {"tilt", "20"}, {"projector", "tensor"}}), 720, 360),
                    mentions("tilted"));
}

TEST_CASE("any plan covers each slice and projection once, within its budgets") {
  std::mt19937 random(1);
  int planned = 0;
  for (int trial = 0; trial < 150; ++trial) {
    ScanInfo scan = scan_of(
        {4 * random_between(random, 4, 400), random_between(random, 2, 1500), random_between(random, 16, 3000)}, 360);
    if (trial % 3 == 0) scan.block_rows = scan.rows;
    Settings settings = settings_from({});
    settings.center = scan.columns * 0.45;
    settings.tilt_deg = trial % 2 == 0 ? 0 : 25;
    settings.roll_deg = trial % 5 == 0 ? 2 : 0;
    settings.slices = SliceChoice{0, {}, trial % 7 == 0 ? random_between(random, 2, 40) : 1};
    Machine machine = h100;
    machine.device.is_gpu = trial % 4 != 0;
    machine.host_bytes = mib << random_between(random, 4, 16);
    machine.device_bytes = mib << random_between(random, 4, 16);
    CAPTURE(trial);
    const Job job = make_job(scan, settings).job;
    const std::optional<Plan> plan = try_plan(job, machine, job.raw_rows());
    if (!plan) {
      CHECK_THROWS_WITH(make_plan(job, machine, job.raw_rows()), mentions("one slice needs"));
      continue;
    }
    ++planned;
    const Footprint& used = plan->footprint;
    bool sound = machine.device.is_gpu ? used.host <= machine.host_bytes && used.on_device() <= machine.device_bytes
                                       : used.host + used.on_device() <= machine.host_bytes;
    Index next = 0;
    for (const Band& band : job.bands(*plan, SliceSet(job.planes())))
      for (const Slab& slab : band.slabs)
        sound = sound && std::exchange(next, slab.planes.end) == slab.planes.begin &&
                band.rows.contains(slab.rows.front()) && band.rows.size() <= plan->band_rows &&
                (band.slabs.size() == 1 || plan->loads.slots >= plan->batch_count());
    std::vector<int> uses(scan.projections);
    for (Index batch = 0; batch < plan->batch_count(); ++batch)
      for (const Index position : plan->batch(batch)) ++uses.at(position);
    CHECK((sound && next == job.slices.count && uses == std::vector(scan.projections, 1)));
  }
  CHECK(planned > 80);
}

TEST_CASE("the volume does not depend on the budget, which is kept", "[long]") {
  const auto [tilt, roll, stripes] = GENERATE(table<const char*, const char*, const char*>(
      {{"0", "0", "none"}, {"0", "3", "none"}, {"20", "0", "none"}, {"-20", "2", "vo"}, {"0", "0", "wavelet"}}));
  const auto [block_projections, block_rows] = GENERATE(table<Index, Index>({{1, 1}, {7, 5}, {60, 1}, {1, 150}}));
  const WatchedScan scan(150, block_projections, block_rows);
  Settings settings =
      settings_from({{"center", "19.5"}, {"tilt", tilt}, {"roll", roll}, {"stripes", stripes}, {"projector", "exact"}});
  MemoryVolume ample;
  reconstruct(WatchedScan(150), ample, settings);

  settings.memory_bytes = settings.gpu_memory_bytes = 700 * kib;
  const auto own = open_backend(device_name(), 3);
  WatchedVolume tight;
  reconstruct(*own, scan, tight, settings);
  CAPTURE(tilt, roll, stripes, block_projections, block_rows);
  CHECK(relative_error(tight.values(), ample.values()) < 2e-5);
  CHECK(own->memory().peak_bytes() <= 700 * kib);
  CHECK(tight.committed == tight.view().shape.planes);
}

PhantomScan scan_with_a_gap() {
  std::vector<double> angles = even_angles(120, 360);
  angles.erase(angles.begin() + 47);
  return PhantomScan({grainy_plate(50), 30, 50, angles, {24.5, 14.5, 20}});
}

TEST_CASE("a scan with a missing projection still shares texels") {
  const Job job = make_job(scan_with_a_gap().info(), settings_from({{"center", "24.5"}, {"tilt", "20"}})).job;
  const AngleGroups groups = make_plan(job, h100, job.raw_rows()).approach.groups;
  CHECK((groups.symmetry == Symmetry{4, 1} && groups.count() == 30));
  CHECK(std::ranges::count(groups.members, AngleGroups::absent) == 1);
}

TEST_CASE_IF(is_gpu_run(), absent_member, "a texel with an absent member agrees with the exact projector", "") {
  MemoryVolume fast, exact;
  REQUIRE(reconstruct(scan_with_a_gap(), fast, settings_from({{"center", "24.5"}, {"tilt", "20"}})).projector ==
          Projector::texture);
  reconstruct(scan_with_a_gap(), exact, settings_from({{"center", "24.5"}, {"tilt", "20"}, {"projector", "exact"}}));
  CHECK(relative_error(fast.values(), exact.values()) < 5e-3);
}

TEST_CASE("a geometry of poses alone takes the same pipeline, and gives the orbit's volume") {
  const WatchedScan scan(90);
  const Settings settings = settings_from({{"center", "19.5"}, {"tilt", GENERATE("0", "20")}, {"projector", "exact"}});
  MemoryVolume by_orbit, by_poses;
  reconstruct(scan, by_orbit, settings);

  VolumeJob made = make_job(scan.info(), settings);
  FbpSpec spec = made.fbp->spec();
  std::vector<Pose> poses;
  for (const Index k : positions_in({0, spec.geometry.count()})) poses.push_back(spec.geometry.pose(k));
  spec.geometry = Geometry(spec.detector.rows, poses);
  made.job.method = std::make_shared<Fbp>(spec);
  const std::array devices{&backend()};
  const RunPlan plan = plan_run(made.job, {}, false, machine_of(devices, {.threads = 3}));
  const Observer observer;
  by_poses.begin(made.volume);
  ScanSession(devices, scan, plan.kept, observer).run_aside(plan.volume, &by_poses);
  CHECK(relative_error(by_poses.values(), by_orbit.values()) < 2e-5);
}

TEST_CASE("a helix ten times as long is read ten times as much, in the same memory", "[long]") {
  const bool is_cone = GENERATE(false, true);
  const auto cost_of = [&](Index turns) {
    const WatchedScan scan({grainy_stack(32, 100.0 * turns),
                            128,
                            32,
                            even_angles(64 * turns, 360.0 * turns),
                            {15.5, 63.5, 0, 0, is_cone ? 0.002 : 0, 100}});
    Settings settings = settings_from({{"center", "15.5"}, {"pitch", "100"}, {"pixel-size", "1"}});
    if (is_cone) settings.source_distance_m = 5e-4;
    const Job job = make_job(scan.info(), settings).job;
    const std::array devices{&backend()};
    const RunPlan plan = plan_run(job, {}, false, machine_of(devices, {.threads = 3}));
    const Observer observer;
    MemoryVolume volume;
    volume.begin({job.shape()});
    ScanSession(devices, scan, plan.kept, observer).run_aside(plan.volume, &volume);
    return std::pair(static_cast<double>(scan.rows_read), static_cast<double>(plan.volume.peak.buffers));
  };
  const auto [rows, bytes] = cost_of(4);
  const auto [more_rows, more_bytes] = cost_of(40);
  CHECK(more_rows < 11 * rows);
  CHECK(more_rows < 3.0 * 128 * 64 * 40);
  CHECK(more_bytes < 1.1 * bytes);
}

TEST_CASE("a run makes the slabs that its description names", "[long]") {
  const WatchedScan scan(300);
  const Settings settings = settings_from({{"center", GENERATE("19.5", "auto")},
                                           {"tilt", "15"},
                                           {"stripes", GENERATE("none", "wavelet")},
                                           {"memory", "5M"},
                                           {"gpu-memory", "5M"}});
  WatchedVolume volume;
  reconstruct(scan, volume, settings);
  const std::string text = describe_plan(scan, settings);
  CHECK_THAT(text.substr(text.find("the volume")), mentions(concat(volume.slabs.load(), " slabs of up to")));
  CHECK((text.find("in a temporary file") != std::string::npos) == (settings.stripes != Stripes::none));
}

TEST_CASE("a search that cannot fit is refused with the whole budget, and what it holds itself") {
  MemoryVolume volume;
  const Settings settings = settings_from({{"tilt", "15"}, {device_name() == "cpu" ? "memory" : "gpu-memory", "400K"}});
  CHECK_THROWS_WITH(reconstruct(WatchedScan(300), volume, settings), mentions("but the budget is 400 KiB"));
}

TEST_CASE("frames in one block each are read once, where memory allows") {
  const WatchedScan scan(200, 1, 200);
  MemoryVolume volume;
  reconstruct(scan, volume, settings_from({{"center", GENERATE("19.5", "auto")}}));
  CHECK(scan.frames_read == 60);
}

TEST_CASE("a cache of some rows gives the source's values in any order") {
  const WatchedScan scan(50, 7, 50);
  const CachedSource cache(scan, 20);
  for (const Range rows : {Range{0, 5}, {12, 20}, {18, 30}, {45, 50}, {3, 40}, {1, 2}}) {
    const std::vector<Index> projections{59, 0, 6, 7};
    std::vector<std::byte> got(4 * rows.size() * 80), want(got.size());
    cache.read(projections, rows, got);
    scan.read(projections, rows, want);
    CHECK((got == want));
  }
}

TEST_CASE("the first failure, or a cancellation, ends the run and leaves the sink unfinished") {
  WatchedScan scan(300);
  WatchedVolume volume;
  Settings settings = settings_from({{"center", "19.5"}});
  Observer observer;
  std::string cause;
  SECTION("of a reader") { scan.broken_row = 200, cause = "row is broken"; }
  SECTION("of a writer") { volume.broken_slice = 70, cause = "disk is full"; }
  SECTION("of a callback") {
    observer.on_progress = [](Index, Index) { throw Error("callback failed"); };
    cause = "callback failed";
  }
  SECTION("by the caller") {
    observer.should_stop = [&] { return scan.frames_read > 0; }, cause = "cancelled";
  }
  SECTION("before any work, for want of memory") { settings.memory_bytes = 10 * kib, cause = "raise --memory"; }
  CHECK_THROWS_WITH(reconstruct(scan, volume, settings, observer), mentions(cause));
  CHECK_FALSE(volume.finished);
}

}  // namespace
}  // namespace hst::test
