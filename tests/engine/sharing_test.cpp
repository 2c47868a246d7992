// Several devices on one scan. On the CPU, each is a back end with a thread of its own.
#include <algorithm>
#include <atomic>
#include <thread>

#include "engine/api/memory_volume.hpp"
#include "engine/api/reconstruction.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/devices/reusing_backend.hpp"
#include "engine/phantom/phantom.hpp"
#include "engine/settings/table.hpp"
#include "hst/reconstruct.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst {
namespace {

constexpr Index rows = 330, columns = 24, projections = 16;

// The projectors round differently when the slabs are cut differently.
double tolerance() { return test::device_name() == "cpu" ? 1e-5 : 2e-3; }

struct Team {
  std::vector<std::unique_ptr<Backend>> owned;
  std::vector<Backend*> devices;

  explicit Team(int count) {
    for (int i = 0; i < count; ++i) devices.push_back(owned.emplace_back(open_backend(test::device_name(), 1)).get());
  }
};

// Noise makes every row differ. Column 3 is dead in the flats, and column 5 has no counts in one projection.
class FlawedScan final : public Source {
 public:
  explicit FlawedScan(Index block_rows = 1)
      : scan_({.balls = grainy_ball(columns, rows),
               .rows = rows,
               .columns = columns,
               .angles_deg = even_angles(projections, 360),
               .axis = {(columns - 1) / 2.0, (rows - 1) / 2.0},
               .noise = true}),
        info_(scan_.info()) {
    info_.block_rows = block_rows;
  }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> numbers, Range some, std::span<std::byte> out) const override {
    if (some.contains(broken_row)) throw Error("a broken row");
    frames_read += std::ssize(numbers);
    scan_.read(numbers, some, out);
    const auto counts =
        dense_view(reinterpret_cast<std::uint16_t*>(out.data()), {std::ssize(numbers), some.size(), columns});
    for (Index i = 0; i < std::ssize(numbers); ++i)
      for (Index row = 0; numbers[i] == 2 && row < some.size(); ++row) counts(i, row, 5) = 0;
  }
  void read_reference(Reference kind, Index frame, Range some, std::span<float> out) const override {
    scan_.read_reference(kind, frame, some, out);
    for (Index row = 0; row < some.size(); ++row) out[row * columns + 3] = 0;
  }

  Index broken_row = -1;
  mutable std::atomic<Index> frames_read = 0;

 private:
  PhantomScan scan_;
  ScanInfo info_;
};

// Claims to have some slices already, and counts what it is given.
class CountingVolume final : public MemoryVolume<float> {
 public:
  void begin(const VolumeInfo& volume) override {
    MemoryVolume::begin(volume);
    commits.assign(volume.shape.planes, 0);
  }
  bool has(Range slices) const override { return slices.begin >= wanted.end || slices.end <= wanted.begin; }
  void commit(Range slices) override {
    for (Index slice = slices.begin; slice < slices.end; ++slice) ++commits[slice];
  }
  void finish() override { is_finished = true; }

  Range wanted{0, INT64_MAX};
  std::vector<int> commits;
  bool is_finished = false;
};

Settings settings_with(const std::vector<std::pair<std::string, std::string>>& options) {
  Settings settings;
  settings.center = (columns - 1) / 2.0;
  for (const auto& [name, value] : options) find_setting(name).set(settings, value);
  return settings;
}

TEST_CASE("several devices give the volume and the warnings of one", "[sharing]") {
  using Options = std::vector<std::pair<std::string, std::string>>;
  const Options options = GENERATE(Options{}, Options{{"tilt", "20"}}, Options{{"tilt", "10"}, {"stripes", "wavelet"}},
                                   Options{{"zingers", "0.1"}, {"roll", "0.5"}, {"slices", "3:320"}});
  const Settings settings = settings_with(options);
  CAPTURE(settings.tilt_deg, settings.roll_deg);
  const FlawedScan scan;
  const Team team(3);
  CountingVolume alone, shared;
  const Report expected = reconstruct(*team.devices[0], scan, alone, settings);

  std::vector<Index> steps;
  std::atomic<bool> strayed = false;
  const auto on_this_thread = [&, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller) strayed = true;
    return !strayed;
  };
  const Observer observer{[&](Severity, const std::string&) { on_this_thread(); },
                          [&](Index done, Index) {
                            if (on_this_thread()) steps.push_back(done);
                          },
                          [&] { return !on_this_thread(); }};
  const Report report = reconstruct(team.devices, scan, shared, settings, observer);

  CHECK(test::relative_error(shared.values(), alone.values()) < tolerance());
  CHECK(shared.commits == std::vector<int>(shared.commits.size(), 1));
  CHECK(report.warnings == expected.warnings);
  CHECK(report.device == (test::device_name() == "cpu" ? "cpu,cpu,cpu" : "cuda:0,0,0"));
  for (const Backend* device : team.devices) CHECK(device->memory().peak_bytes() > 0);
  CHECK(steps.back() == std::ssize(shared.commits));
  if (settings.stripes == Stripes::none) CHECK(std::is_sorted(steps.begin(), steps.end()));
  if (options.empty()) {
    REQUIRE(report.warnings.size() == 2);
    CHECK_THAT(report.warnings[0], mentions("330 bad pixels"));
    CHECK_THAT(report.warnings[1], mentions("330 projection values"));
  }
}

TEST_CASE("just the slices that a sink lacks are made, wherever they cut the slabs", "[sharing]") {
  const Settings settings =
      settings_with({{"tilt", GENERATE("0", "15")}, {"stripes", GENERATE("none", "wavelet")}, {"slices", "20:300"}});
  const FlawedScan scan;
  const Team team(3);
  CountingVolume whole;
  reconstruct(*team.devices[0], scan, whole, settings);
  const Index slices = std::ssize(whole.commits);
  std::mt19937 random(8);
  for (std::size_t round = 0; round < 6; ++round) {
    CountingVolume part;
    const Index first = test::random_between(random, 0, slices);
    part.wanted = {first, round == 5 ? first : test::random_between(random, first, slices)};
    if (part.wanted.empty()) part.wanted = {};
    CAPTURE(settings.tilt_deg, part.wanted.begin, part.wanted.end);
    reconstruct(std::span(team.devices).first(1 + round % 3), scan, part, settings);
    std::vector<float> expected = whole.values();
    for (Index slice = 0; slice < slices; ++slice) {
      REQUIRE(part.commits[slice] == (part.wanted.contains(slice) ? 1 : 0));
      if (!part.wanted.contains(slice)) std::fill_n(&expected[slice * columns * columns], columns * columns, 0);
    }
    CHECK(test::relative_error(part.values(), expected) < tolerance());
  }
}

TEST_CASE("frames stored whole are decoded once for all devices", "[sharing]") {
  const FlawedScan scan(rows);
  CountingVolume volume;
  reconstruct(Team(3).devices, scan, volume, settings_with({}));
  CHECK(scan.frames_read == projections);
}

TEST_CASE("a run makes just the slices that it is given, with gaps within a slab too", "[sharing]") {
  const Settings settings = settings_with({{"tilt", GENERATE("0", "15")}, {"stripes", GENERATE("none", "wavelet")}});
  const FlawedScan scan;
  const Team team(GENERATE(1, 3));
  CountingVolume whole, part;
  reconstruct(*team.devices[0], scan, whole, settings);
  const std::vector<Range> runs{{3, 9}, {11, 12}, {60, 200}, {329, 330}};
  Reconstruction reconstruction(team.devices, {}, scan, settings, {});
  part.begin(reconstruction.volume());
  reconstruction.make(part, SliceSet(runs), {});

  std::vector<float> expected(whole.values().size());
  std::vector<int> commits(whole.commits.size());
  for (const Range run : runs) {
    std::fill_n(&commits[run.begin], run.size(), 1);
    std::copy_n(whole.view().row(run.begin, 0), run.size() * columns * columns,
                &expected[run.begin * columns * columns]);
  }
  CHECK(part.commits == commits);
  CHECK(test::relative_error(part.values(), expected) < tolerance());
}

TEST_CASE("devices keep within one budget together, which is less than they would take", "[sharing]") {
  const PhantomScan scan({grainy_ball(96, rows), rows, 96, even_angles(projections, 360), {47.5, (rows - 1) / 2.0}});
  const auto bytes_used = [&](Settings settings) {
    const Team team(3);
    CountingVolume volume;
    settings.center = 47.5;
    reconstruct(team.devices, scan, volume, settings);
    CHECK(volume.commits == std::vector<int>(rows, 1));
    Index used = 0;
    for (const Backend* device : team.devices) {
      CHECK(device->memory().peak_bytes() > 0);
      used += device->memory().peak_bytes();
    }
    return used;
  };
  const Index budget = bytes_used({}) / GENERATE(2, 4);
  CHECK(bytes_used(settings_with({{test::device_name() == "cpu" ? "memory" : "gpu-memory", to_text(budget)}})) <=
        budget);
}

TEST_CASE("a failure or a cancellation stops all devices", "[sharing]") {
  const Team team(3);
  FlawedScan scan;
  CountingVolume volume;
  scan.broken_row = GENERATE(0, 200, rows - 1);
  CHECK_THROWS_WITH(reconstruct(team.devices, scan, volume, settings_with({})), "a broken row");

  scan.broken_row = -1;
  bool has_begun = false;
  const Observer observer{.on_progress = [&](Index, Index) { has_begun = true; },
                          .should_stop = [&] { return has_begun; }};
  CHECK_THROWS_AS(reconstruct(team.devices, scan, volume, settings_with({}), observer), Cancelled);
  CHECK_FALSE(volume.is_finished);

  const std::vector<Backend*> twice(2, team.devices[0]);
  CHECK_THROWS_AS(reconstruct(twice, scan, volume, settings_with({})), UsageError);
}

TEST_CASE("a device list that reuses allocates nothing for a second scan", "[sharing]") {
  const Settings settings = settings_with({{"device", test::device_name()}});
  DeviceList devices(settings, {});
  devices.reuse();
  const FlawedScan scan;
  CountingVolume first, second;
  const Report report = Reconstruction(devices.all(), devices.begin_run(), scan, settings, {}).complete(first);
  const auto& pool = dynamic_cast<const ReusingBackend&>(*devices.all()[0]);
  const Index allocations = pool.allocations();
  Reconstruction(devices.all(), devices.begin_run(), scan, settings, {}).complete(second);
  CHECK(pool.allocations() == allocations);
  CHECK(first.values() == second.values());
  CHECK_FALSE(report.volume.settings->memory_bytes);  // What the pool chose must not bind a run that repeats this.
}

TEST_CASE("lists of devices", "[sharing]") {
  using Names = std::vector<std::string>;
  CHECK(split_devices("auto") == Names{"auto"});
  CHECK(split_devices("cuda:2, 0,cuda:2") == Names{"cuda:2", "cuda:0", "cuda:2"});
  for (const char* wrong : {"", "gpu", "cuda:", "cuda:0,", "cuda:,1", "cuda:-1", "cuda:0,cpu", "cpu,cpu", "cuda,cuda"})
    CHECK_THROWS_AS(split_devices(wrong), UsageError);
  CHECK_THROWS_WITH(open_backend("cuda:0,1"), mentions("name only one"));
}

}  // namespace
}  // namespace hst
