// Time series and long lists of shifts in the outputs, without an engine.
#include "filters/base/thread_pool.hpp"
#include "io/base/config.hpp"
#include "io/base/paths.hpp"
#include "io/write/publish/shared_output.hpp"
#include "tests/io/write/volumes.hpp"

namespace hst::test {
namespace {

Volume random_series(Index volumes, Index depth, unsigned seed = 1) {
  Volume series({volumes * depth, 9, 5}, SampleType::uint16, seed);
  series.info.slice_numbers.count = depth;
  series.info.series = TimeAxis{std::vector<double>(volumes, 90)};
  series.info.settings->series = TimeWindows{};
  return series;
}

OutputRequest series_request(const ScratchFolder& folder, const std::string& name) {
  OutputRequest request = request_for(folder, name);
  request.asked = Settings{.series = TimeWindows{}};
  return request;
}

TEST_CASE("every format holds a series that several processes wrote in any order", "[write]") {
  std::mt19937 random(GENERATE(range(0, 12)));
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  const Index volumes = up_to(6), depth = up_to(random() % 2 == 0 ? 3 : 40), writers = up_to(4);
  const Volume series = random_series(volumes, depth);
  ThreadPool pool(3);
  for (const std::string name : all_formats) {
    const ScratchFolder folder;
    OutputRequest request = series_request(folder, name);
    request.writers = writers;
    request.parts = name == "parts.h5" ? std::optional(writers + up_to(9)) : std::nullopt;
    CAPTURE(name, volumes, depth, writers, request.parts.value_or(0));
    const auto output = open_output(request);
    output->begin(series.info);
    const Invitation invitation = output->invite();
    for (const std::vector<Range>& share : output->deal()) {
      GuestOutput guest(request, invitation);
      guest.begin(series.info);
      for (const Range run : share) {
        pool.for_each(run.size(), [&](Index turn, int) { series.write(guest, run.end - 1 - turn); });
        output->accept(run);
      }
    }
    output->finish();
    CHECK(series.is_in(*output));
    if (name.ends_with(".h5")) CHECK(series.is_read_by_hdf5_from(folder / name));
    if (name != "a.tif") continue;
    Volume last({depth, 9, 5});
    last.bytes.assign(series.bytes.end() - std::ssize(last.bytes), series.bytes.end());
    CHECK(last.is_read_by_libtiff_from(folder / concat("a_000", volumes - 1, ".tif")));
    CHECK(std::ssize(paths::names_in(folder.path())) == volumes);
  }
}

TEST_CASE("a series", "[write]") {
  const std::string name = GENERATE(from_range(std::begin(all_formats), std::end(all_formats)));
  CAPTURE(name);
  const ScratchFolder folder;
  OutputRequest request = series_request(folder, name);
  Volume series = random_series(4, 5);

  SECTION("is resumed within a volume, and only once") {
    request.resume = true;
    series.interrupt_after(7, request);
    CHECK(paths::names_in(folder.path()) == Names{paths::name_of(name) + ".partial"});
    CHECK(series.store(request) == 13);
    CHECK(series.store(request) == 0);
  }
  SECTION("leaves nothing of a longer one that it replaces") {
    series.store(request);
    CHECK_THROWS_WITH(open_output(request), mentions("--overwrite"));
    request.overwrite = true;
    random_series(2, 3, 2).store(request);
    if (name == "a.tif") CHECK(paths::names_in(folder.path()) == Names{"a_0000.tif", "a_0001.tif"});
    if (name == "a/") CHECK(paths::names_in(request.name) == Names{"volume_0000", "volume_0001"});
    if (name == "a/") CHECK(paths::names_in(folder / "a/volume_0001").size() == 3);
    if (name == "a.zarr") CHECK(paths::names_in(folder / "a.zarr/0") == Names{".zarray", "0", "1"});
  }
  SECTION("and a single volume replace each other") {
    OutputRequest single = request_for(folder, name);
    single.overwrite = request.overwrite = true;
    Volume().store(single);
    series.store(request);
    if (name == "a/") CHECK(paths::names_in(request.name).size() == 4);
    Volume().store(single);
    if (name == "a/") CHECK(paths::names_in(request.name).size() == 7);
  }
  SECTION("is refused at once if the disk cannot hold all its volumes") {
    series = random_series(20000, 1);
    series.info.shape = {20000, 65536, 65536};
    CHECK_THROWS_WITH(open_output(request)->begin(series.info), mentions("No space left"));
    CHECK(paths::names_in(folder.path()).empty());
  }
}

TEST_CASE("a series of TIFFs spares the single volumes that have its names", "[write]") {
  const ScratchFolder folder;
  const bool is_folder = GENERATE(false, true);
  if (is_folder) paths::make_folder(folder / "a");
  OutputRequest near = request_for(folder, is_folder ? "a/volume_0001/" : "a_0001.tif");
  Volume().store(near);
  OutputRequest request = series_request(folder, is_folder ? "a/" : "a.tif");
  request.overwrite = near.resume = true;
  CHECK_THROWS_WITH(random_series(2, 3).store(request), mentions("something else has it"));
  random_series(1, 3).store(request);
  CHECK(Volume().store(near) == 0);
}

TEST_CASE("a long list of shifts is stored once, resumed by, and never printed", "[write]") {
  const std::string name = GENERATE(from_range(std::begin(all_formats), std::end(all_formats)));
  CAPTURE(name);
  const ScratchFolder folder;
  OutputRequest request = request_for(folder, name);
  request.resume = true;
  Volume volume;
  std::vector<Shift>& shifts = volume.info.settings->shifts.emplace().values;
  for (int i = 0; i < 30000; ++i) shifts.push_back({1 / (i + 3.0), -1 / (i + 7.0)});
  const std::string config = config_text(*volume.info.settings);
  REQUIRE(std::ssize(config) > mib);

  volume.interrupt_after(3, request);
  CHECK(open_output(request)->earlier_run().record.size() < config.size() * 5 / 4);
  CHECK(volume.store(request) == 4);
  if (name == "a/") CHECK(paths::allocated_bytes(request.name) < 2 * std::ssize(config));
  shifts.back().row = 1;
  CHECK_THROWS_WITH(volume.store(request), mentions("made with other --shifts;"));

  paths::replace_file(folder / "again.toml", config);
  Settings again;
  apply_config(folder / "again.toml", again);
  CHECK(again.shifts.value().values[29998] == shifts[29998]);
}

}  // namespace
}  // namespace hst::test
