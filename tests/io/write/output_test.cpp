// The outputs, without an engine. tests/commands reads the formats with other libraries.
#include <tiffio.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "filters/base/thread_pool.hpp"
#include "io/base/file.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/tiff_layout.hpp"
#include "io/write/publish/open_output.hpp"
#include "io/write/publish/staged_file.hpp"
#include "tests/io/write/volumes.hpp"

namespace hst {
namespace {

using namespace test;

TEST_CASE("every format gives back what many threads wrote in any order", "[write]") {
  const int type = GENERATE(range(0, 11));
  const bool is_compressed = GENERATE(false, true);
  std::mt19937 random(type);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  Volume volume({up_to(40), up_to(type % 3 == 0 ? 300 : 20), up_to(type % 3 == 1 ? 600 : 20)},
                static_cast<SampleType>(type), type);
  if (is_compressed) volume.info.tolerance = 0;
  ThreadPool pool(3);
  for (const std::string name : all_formats) {
    CAPTURE(type, is_compressed, name);
    const ScratchFolder folder;
    std::vector<Index> order(volume.info.shape.planes);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    const Index band = up_to(volume.info.shape.rows);

    const auto output = open_output(request_for(folder, name));
    REQUIRE(paths::names_in(folder.path()).empty());
    output->begin(volume.info);
    pool.for_each(std::ssize(order), [&](Index turn, int) {
      volume.write(*output, order[turn], band);
      output->commit({order[turn], order[turn] + 1});
    });
    REQUIRE_FALSE(paths::exists(folder / name));
    output->finish();

    CHECK(volume.is_in(*output));
    if (name.ends_with(".h5")) CHECK(volume.is_read_by_hdf5_from(folder / name));
    if (name.ends_with(".tif")) CHECK(volume.is_read_by_libtiff_from(folder / name));
    CHECK_FALSE(paths::exists(folder / (paths::name_of(name) + ".partial")));
  }
}

TEST_CASE("HDF5 finds every chunk in an index of any depth", "[write]") {
  const Index slices = GENERATE(1, 64, 65, 4096, 4097);
  Volume volume({slices, 2, 3});
  volume.info.tolerance = 0;
  const ScratchFolder folder;
  const auto output = open_output(request_for(folder, "a.h5"));
  output->begin(volume.info);
  for (Index slice = slices - 1; slice >= 0; --slice) volume.write(*output, slice);
  output->finish();
  CHECK(volume.is_read_by_hdf5_from(folder / "a.h5"));
}

TEST_CASE("a resumed run frees what was appended and never committed", "[write]") {
  const std::string name = GENERATE(from_range(std::begin(all_formats), std::end(all_formats)));
  Volume volume({40, 64, 300});
  volume.info.tolerance = 0;
  const ScratchFolder unbroken, resumed;
  volume.store(request_for(unbroken, name));
  OutputRequest request = request_for(resumed, name);
  {
    const auto output = open_output(request);
    output->begin(volume.info);
    volume.write_missing(*output, {0, 9});
    for (Index slice = 9; slice < 35; ++slice) volume.write(*output, slice);
  }
  request.resume = true;
  CHECK(volume.store(request) == 31);
  CHECK(paths::allocated_bytes(resumed.path()) < paths::allocated_bytes(unbroken.path()) * 21 / 20);
}

TEST_CASE("a TIFF that passes 4 GiB is a BigTIFF with its last page in place", "[write]") {
  const ScratchFolder folder;
  const VolumeInfo volume{.shape = {300, 2048, 2048}, .type = SampleType::float32};
  const std::string header = tiff_header(volume, 300, true, "").bytes;
  const float last = 2.5F;
  const File file(folder / "big.tif", File::Mode::create);  // Sparse.
  file.write_at(0, paths::bytes_of_text(header));
  file.write_at(std::ssize(header) + 300 * volume.slice_bytes() - 4, std::as_bytes(std::span(&last, 1)));

  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFOpen(file.path().c_str(), "rm"), TIFFClose);
  REQUIRE(tiff);
  CHECK(TIFFIsBigTIFF(tiff.get()));
  REQUIRE(TIFFSetDirectory(tiff.get(), 299) == 1);
  std::vector<float> row(2048);
  REQUIRE(TIFFReadScanline(tiff.get(), row.data(), 2047) == 1);
  CHECK(row.back() == last);
  CHECK(tiff_header(volume, 255, true, "").bytes[2] == TIFF_VERSION_CLASSIC);
}

TEST_CASE("an unfinished output", "[write]") {
  const std::string name = GENERATE(from_range(std::begin(all_formats), std::end(all_formats)));
  CAPTURE(name);
  const ScratchFolder folder;
  OutputRequest request = request_for(folder, name);
  const std::string work = folder / (paths::name_of(name) + ".partial");
  Volume volume;

  SECTION("leaves nothing if nothing was committed, or if it has no settings") {
    volume.interrupt_after(0, request);
    volume.info.settings.reset();
    volume.interrupt_after(3, request);
    CHECK(paths::names_in(folder.path()).empty());
  }
  SECTION("cannot be finished with a slice missing") {
    const auto output = open_output(request);
    output->begin(volume.info);
    volume.write_missing(*output, {0, 6});
    CHECK_THROWS_WITH(output->finish(), mentions("slice 6"));
    CHECK_FALSE(paths::exists(request.name));
  }
  SECTION("is resumed where it stopped, and only once") {
    request.resume = true;
    volume.interrupt_after(2, request);
    volume.interrupt_after(4, request);
    CHECK(paths::names_in(folder.path()) == Names{paths::name_of(work)});
    volume.info.settings->threads = 5;
    CHECK(volume.store(request) == 3);
    CHECK(volume.store(request) == 0);
    CHECK_FALSE(paths::exists(work));
  }
  SECTION("loses only the slices of a line that a crash cut short") {
    volume.interrupt_after(4, request);
    const File state(work + "/state", File::Mode::update);
    state.resize(state.size() - 1);
    request.resume = true;
    CHECK(volume.store(request) == 4);
  }
  SECTION("starts afresh if its files have gone") {
    volume.interrupt_after(4, request);
    const std::string victim = name == "a/"         ? "volume/slice_00002.tif"
                               : name == "a.zarr"   ? "volume/0/0/0/0"
                               : name == "parts.h5" ? "parts_parts"
                                                    : "volume";
    paths::remove_tree(concat(work, "/new/", victim));
    request.resume = true;
    CHECK(volume.store(request) == 7);
  }
  SECTION("refuses other settings and other inputs, and stays as it was") {
    request.inputs = {folder / "scan"};
    request.resume = true;
    paths::replace_file(folder / "scan", "one");
    volume.interrupt_after(4, request);
    Volume other = volume;
    other.info.settings->filter = Window::hann;
    CHECK_THROWS_WITH(other.store(request), mentions("--filter ramp, not hann"));
    OutputRequest changed = request;
    paths::replace_file(changed.inputs[0] = folder / "scan2", "two");
    CHECK_THROWS_WITH(volume.store(changed), mentions("another scan"));
    CHECK(volume.store(request) == 3);
    CHECK_THROWS_WITH(other.store(request), mentions("--filter ramp, not hann"));
  }
  SECTION("leaves nothing if an input is written while it grows") {
    request.inputs = {folder / "scan"};
    paths::replace_file(folder / "scan", "one");
    {
      const auto output = open_output(request);
      output->begin(volume.info);
      volume.write_missing(*output, {0, 7});
      paths::replace_file(folder / "scan", "other");
      CHECK_THROWS_WITH(output->finish(), mentions("scan has changed"));
    }
    CHECK(paths::names_in(folder.path()) == Names{"scan"});
  }
  SECTION("of an earlier version is finished with a warning, and of a later one refused") {
    volume.info.settings->filter = Window::hann;
    volume.interrupt_after(4, request);
    request.resume = true;
    const std::string state = paths::read_file(work + "/state");
    const auto restate = [&](std::initializer_list<std::pair<const char*, const char*>> changes) {
      std::string text = state;
      for (const auto& [from, to] : changes) text.replace(text.find(from), std::strlen(from), to);
      paths::replace_file(work + "/state", text);
    };
    restate({{R"("format_version":1)", R"("format_version":2)"}});
    CHECK_THROWS_WITH(volume.store(request), mentions("later version"));
    restate({{R"("settings":{)", R"("settings":{"not-yet-invented":"3",)"}});
    CHECK_THROWS_WITH(volume.store(request), mentions("later version"));
    restate({{R"("filter":"hann",)", ""}});
    CHECK_THROWS_WITH(volume.store(request), mentions("--filter ramp, not hann"));

    restate({{R"("version":")", R"("version":"older than )"}, {R"("stripes":"none",)", ""}});
    std::vector<std::string> warnings;
    CHECK(volume.store(request, collecting_warnings({}, warnings)) == 3);
    REQUIRE(warnings.size() == 1);
    CHECK_THAT(warnings[0], mentions("made by hst older than"));
  }
  SECTION("keeps a second run out") {
    request.overwrite = true;
    const auto first = open_output(request), early_second = open_output(request);
    first->begin(volume.info);
    CHECK_THROWS_WITH(open_output(request), mentions("another run"));
    CHECK_THROWS_WITH(early_second->begin(volume.info), mentions("another run"));
    volume.write_missing(*first, {0, 7});
    first->finish();
    CHECK(volume.is_in(*first));
  }
  SECTION("keeps the old result until the new one is whole") {
    volume.store(request);
    CHECK_THROWS_WITH(open_output(request), mentions("--overwrite"));
    Volume newer({5, 9, 5}, SampleType::uint16, 2);
    request.overwrite = true;
    newer.interrupt_after(2, request);
    if (name.ends_with(".h5")) CHECK(volume.is_read_by_hdf5_from(request.name));
    request.overwrite = false;
    request.resume = true;
    CHECK(newer.store(request) == 3);
    if (name == "parts.h5") CHECK(paths::names_in(folder / "parts_parts").size() == 3);
    if (name == "a/") CHECK(paths::names_in(request.name).size() == 5);
  }
  SECTION("is refused at once if the disk cannot hold it") {
    volume.info.shape = {200000, 65536, 65536};
    CHECK_THROWS_WITH(open_output(request)->begin(volume.info), mentions("No space left"));
    CHECK(paths::names_in(folder.path()).empty());
  }
}

TEST_CASE("a run that finds its parts' name taken in the end is finished by the next", "[write]") {
  const ScratchFolder folder;
  OutputRequest request = request_for(folder, "parts.h5");
  const Volume volume;
  {
    const auto output = open_output(request);
    output->begin(volume.info);
    volume.write_missing(*output, {0, 7});
    paths::replace_file(folder / "parts_parts", "in the way");
    CHECK_THROWS_WITH(output->finish(), mentions("parts_parts"));
  }
  paths::remove_tree(folder / "parts_parts");
  request.resume = true;
  CHECK(volume.store(request) == 0);
  CHECK(volume.is_read_by_hdf5_from(request.name));
  CHECK(paths::names_in(folder.path()) == Names{"parts.h5", "parts_parts"});
}

TEST_CASE("a single file does not take the place of an interrupted reconstruction unasked", "[write]") {
  const ScratchFolder folder;
  OutputRequest request = request_for(folder, "a.h5");
  const Volume volume;
  {
    StagedFile early(request, {});
    volume.interrupt_after(4, request);
    CHECK_THROWS_WITH(early.begin(0), mentions("interrupted reconstruction"));
  }
  CHECK_THROWS_WITH(StagedFile(request, {}), mentions("interrupted reconstruction"));
  request.resume = true;
  CHECK(volume.store(request) == 3);
}

TEST_CASE("a single file checks for room, and has its name only when it is published", "[write]") {
  const ScratchFolder folder;
  const OutputRequest request{.name = folder / "a.xy"};
  CHECK_THROWS_WITH(StagedFile(request, {}).begin(Index{1} << 60), mentions("No space left"));
  CHECK(paths::names_in(folder.path()).empty());
  {
    StagedFile file(request, {});
    paths::replace_file(file.begin(4), "text");
    CHECK_FALSE(paths::exists(request.name));
    file.publish();
  }
  CHECK(paths::names_in(folder.path()) == Names{"a.xy"});
  CHECK(paths::read_file(request.name) == "text");
}

}  // namespace
}  // namespace hst
