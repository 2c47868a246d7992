// However frames are stored, open_frames gives their samples or says what is wrong.
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "filters/base/thread_pool.hpp"
#include "hst/error.hpp"
#include "io/base/file.hpp"
#include "io/read/scan/frames.hpp"
#include "tests/io/read/fixtures.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test {
namespace {

constexpr Shape shape{12, 21, 150};

Values read_values(const Frames& frames, const std::vector<Index>& planes, Range rows) {
  return visit_type(frames.info().type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(planes.size() * rows.size() * frames.info().shape.columns);
    frames.read(planes, rows, std::as_writable_bytes(std::span(samples)));
    Values values(samples.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<std::conditional_t<std::is_same_v<Sample, Half>, float, double>>(samples[i]);
    return values;
  });
}

Values read_all(const std::string& name) {
  const auto frames = open_frames(name);
  return read_values(*frames, counting(frames->info().shape.planes), {0, frames->info().shape.rows});
}

// As a whole, and in random parts from several threads.
void require_samples(const std::string& name, const Shape& expected = shape) {
  REQUIRE((read_all(name) == samples_of(expected)));
  const auto frames = open_frames(name);
  REQUIRE(frames->info().shape == expected);
  std::vector<int> agree(12);
  ThreadPool(3).for_each(std::ssize(agree), [&](Index turn, int) {
    std::mt19937 random(turn);
    const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
    std::vector<Index> planes{below(expected.planes)};
    while (below(6) > 0)
      planes.push_back(below(3) > 0 ? (planes.back() + 1) % expected.planes : below(expected.planes));
    const Index first = below(expected.rows);
    const Range rows{first, first + 1 + below(expected.rows - first)};
    agree[turn] = read_values(*frames, planes, rows) == samples_of(planes, rows, expected.columns) ? 1 : 0;
  });
  REQUIRE(agree == std::vector(agree.size(), 1));
}

void cut_short(const std::string& path, Index bytes) {
  const File file(path, File::Mode::update);
  file.resize(file.size() - bytes);
}

TEST_CASE("any number type and byte order is read", "[read]") {
  const ScratchFolder folder;
  const h5::Handle half = own(H5Tcopy(H5T_IEEE_F32BE)), twelve_bits = own(H5Tcopy(H5T_STD_U16LE));
  ok(H5Tset_fields(half.get(), 15, 10, 5, 0, 10));
  ok(H5Tset_size(half.get(), 2));
  ok(H5Tset_ebias(half.get(), 15));
  ok(H5Tset_precision(twelve_bits.get(), 12));
  ok(H5Tset_offset(twelve_bits.get(), 3));
  using enum SampleType;
  const std::pair<hid_t, SampleType> types[] = {
      {H5T_STD_U8BE, uint8},        {H5T_STD_I8LE, int8},      {H5T_STD_U16BE, uint16},     {H5T_STD_I16LE, int16},
      {H5T_STD_U32LE, uint32},      {H5T_STD_I32BE, int32},    {H5T_STD_U64BE, uint64},     {H5T_STD_I64LE, int64},
      {half.get(), float16},        {H5T_IEEE_F32BE, float32}, {twelve_bits.get(), uint16}, {H5T_IEEE_F64BE, float64},
      {H5T_NATIVE_LDOUBLE, float64}};
  constexpr Shape small{5, 6, 40};
  for (const auto& [stored, type] : types)
    for (const Storage& storage : {Storage{}, chunked({2, 4, 30}, deflated)}) {
      CAPTURE(name_of(type));
      Hdf5File(folder / "a.h5").dataset("frames", dimensions_of(small), samples_of(small), storage, stored);
      CHECK(open_frames(folder / "a.h5")->info().type == type);
      require_samples(folder / "a.h5", small);
    }
}

TEST_CASE("any chunks, filters and file format give the same samples", "[read]") {
  const ScratchFolder folder;
  const Storage filters[] = {
      {},
      deflated,
      [](hid_t properties) { deflated(properties), ok(H5Pset_fletcher32(properties)); },
      [](hid_t properties) { ok(H5Pset_fletcher32(properties)), deflated(properties); },
      [](hid_t properties) { ok(H5Pset_scaleoffset(properties, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT)); },
      [](hid_t properties) {
        deflated(properties), ok(H5Pset_chunk_opts(properties, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS));
      }};
  // HDF5 misstates the addresses of chunks after a user block, and where a later axis is the unlimited one.
  const int variant = GENERATE(0, 1, 2);
  const Dimensions limits{12, variant == 2 ? H5S_UNLIMITED : 21, 150};
  for (const Dimensions& chunk : {Dimensions{1, 21, 150}, {12, 1, 150}, {5, 11, 80}, {2, 3, 20}})
    for (const Storage& filter : filters) {
      CAPTURE(variant, chunk, &filter - filters);
      Hdf5File(folder / "a.h5", variant == 1 ? 512 : 0, variant == 2)
          .dataset("frames", dimensions_of(shape), samples_of(shape), chunked(chunk, filter), H5T_STD_U16LE,
                   limits.data());
      require_samples(folder / "a.h5");
    }
}

TEST_CASE("the grain of reading is a chunk only where a part costs as much", "[read]") {
  const ScratchFolder folder;
  const auto grain = [&](const Storage& storage) {
    Hdf5File(folder / "a.h5", 1024).frames("frames", shape, 0, storage);
    require_samples(folder / "a.h5");
    Hdf5File(folder / "a.h5").frames("frames", shape, 0, storage);
    const FramesInfo info = open_frames(folder / "a.h5")->info();
    return std::pair(info.block_frames, info.block_rows);
  };
  CHECK(grain({}) == std::pair<Index, Index>(1, 1));
  CHECK(grain(chunked({1, 21, 150})) == std::pair<Index, Index>(1, 1));
  CHECK(grain(chunked({4, 21, 150}, deflated)) == std::pair<Index, Index>(4, 21));
}

TEST_CASE("leading dimensions count frames, and two make one image", "[read]") {
  const ScratchFolder folder;
  for (const Storage& storage : {Storage{}, chunked({1, 2, 21, 150}, deflated), chunked({2, 3, 21, 150})}) {
    Hdf5File(folder / "a.h5").dataset("frames", {3, 4, 21, 150}, samples_of(shape), storage);
    require_samples(folder / "a.h5");
  }
  Hdf5File(folder / "a.h5").dataset("image", {21, 150}, samples_of({1, 21, 150}));
  CHECK(open_frames(folder / "a.h5::image")->info().single_image);
  require_samples(folder / "a.h5::/image", {1, 21, 150});
}

TEST_CASE("frames that were never written are refused with their count", "[read]") {
  const ScratchFolder folder;
  Hdf5File(folder / "a.h5").dataset("frames", dimensions_of(shape), samples_of({7, 21, 150}), chunked({1, 10, 150}));
  CHECK_THROWS_WITH(open_frames(folder / "a.h5"), mentions("lacks 5 of its 12 frames"));
  Hdf5File(folder / "a.h5", 512).dataset("frames", dimensions_of(shape), {});
  CHECK_THROWS_WITH(open_frames(folder / "a.h5"), mentions("lacks 12 of its 12 frames"));
}

TEST_CASE("a small file that claims a huge shape or chunk is refused", "[read]") {
  const ScratchFolder folder;
  const Dimensions unlimited(3, H5S_UNLIMITED);
  const auto refusal = [&](const Dimensions& size, const Storage& storage, const std::string& words) {
    Hdf5File(folder / "a.h5").dataset("frames", size, {}, storage, H5T_STD_U16LE, unlimited.data());
    CHECK_THROWS_WITH(open_frames(folder / "a.h5"), mentions(words));
  };
  refusal({10, 10, 70000}, chunked({1, 1, 8}), "beyond the limit");
  refusal({1ULL << 40, 4, 4}, chunked({1, 1, 4}), "beyond the limit");
  refusal({1000000, 32768, 32768}, chunked({1, 1, 8}), "only 0 of its");
  refusal({2, 2, 2}, chunked({100, 2000, 2000}, deflated), "claims chunks");
  refusal({1000, 1000, 1000}, chunked({1000, 1000, 1000}, deflated), "1 GiB");
}

TEST_CASE("a filter that is not installed is named", "[read]") {
  const ScratchFolder folder;
  Hdf5File(folder / "a.h5").frames("frames", shape, 0, chunked({1, 21, 150}, [](hid_t properties) {
                                     ok(H5Pset_filter(properties, 40123, H5Z_FLAG_OPTIONAL, 0, nullptr));
                                   }));
  CHECK_THROWS_WITH(open_frames(folder / "a.h5"), mentions("40123") && mentions("HDF5_PLUGIN_PATH"));
}

TEST_CASE("damaged, locked and foreign files are refused with the cause", "[read]") {
  const ScratchFolder folder;
  const std::string path = folder / "a.h5";
  CHECK_THROWS_WITH(open_frames(path), mentions("a.h5: No such file"));
  CHECK_THROWS_WITH(open_frames(folder.path()), mentions("without TIFF, EDF or FITS files"));
  write_text(path, "");
  CHECK_THROWS_WITH(open_frames(path), mentions("is empty"));
  write_text(path, "some notes");
  CHECK_THROWS_WITH(open_frames(path), mentions("neither an HDF5 nor a TIFF"));

  haddr_t address = 0;
  {
    const Hdf5File file(path);
    const h5::Handle frames =
        file.dataset("frames", dimensions_of(shape), samples_of(shape), chunked({1, 21, 150}, deflated));
    ok(H5Dget_chunk_info_by_coord(frames.get(), Dimensions{8, 0, 0}.data(), nullptr, &address, nullptr));
    file.frames("more", shape);
    file.text("title", "words");
    file.link("in/loop", "/in/loop");
  }
  CHECK_THROWS_WITH(open_frames(path), mentions("/frames, /more"));
  CHECK_THROWS_WITH(open_frames(path + "::/none"), mentions("has no /none"));
  CHECK_THROWS_WITH(open_frames(path + "::/title"), mentions("numbers"));
  CHECK_THROWS_WITH(open_frames(path + "::/in/loop"), mentions("loop of links"));
  if (std::getenv("HDF5_USE_FILE_LOCKING") == nullptr) {
    const File holder(path, File::Mode::update);
    REQUIRE(::flock(holder.descriptor(), LOCK_EX) == 0);
    CHECK_THROWS_WITH(open_frames(path), mentions("locked"));
  }
  File(path, File::Mode::update).write_at(static_cast<Index>(address) + 10, std::vector<std::byte>(20));
  CHECK_THROWS_WITH(read_all(path + "::/frames"), mentions("::/frames is damaged") && mentions("[8, 0, 0]"));
  cut_short(path, 1000);
  CHECK_THROWS_WITH(open_frames(path), mentions("truncated"));
}

TEST_CASE("virtual datasets are read from their sources, and each source is checked", "[read]") {
  const ScratchFolder folder;
  const std::string master = folder / "master.h5";
  const hsize_t step = GENERATE(1, 3);
  Hdf5File(master).dataset("frames", dimensions_of(shape), {}, [&](hid_t properties) {
    for (hsize_t part = 0; part < 3; ++part) {
      const hsize_t first = step == 1 ? 4 * part : part;
      std::vector<Index> planes(4);
      for (hsize_t i = 0; i < 4; ++i) planes[i] = static_cast<Index>(first + i * step);
      Hdf5File(folder / concat("100% ", part, ".h5"))
          .dataset("frames", {4, 21, 150}, samples_of(planes, {0, 21}, 150),
                   part == 1 ? chunked({1, 21, 150}, deflated) : Storage{});
      map_source(properties, shape, concat("100%% ", part, ".h5"), {first, 0, 0}, {4, 21, 150}, step);
    }
  });
  require_samples(master);
  CHECK(open_frames(master)->info().files.size() == 4);

  const std::string source = folder / "100% 1.h5";
  Hdf5File(source).frames("frames", {3, 21, 150});
  CHECK_THROWS_WITH(open_frames(master), mentions("lacks 1 of its 12") && mentions("100% 1.h5"));
  Hdf5File(source).dataset("frames", {4, 21, 150}, samples_of({2, 21, 150}), chunked({1, 21, 150}));
  CHECK_THROWS_WITH(open_frames(master), mentions("lacks 2 of its 12") && mentions("never written"));
  Hdf5File(source).frames("other", {4, 21, 150});
  CHECK_THROWS_WITH(open_frames(master), mentions("lacks 4 of its 12") && mentions("has no /frames"));
  REQUIRE(std::remove(source.c_str()) == 0);
  CHECK_THROWS_WITH(open_frames(master), mentions("lacks 4 of its 12") && mentions("100% 1.h5, which is missing"));
}

TEST_CASE("a linked file that is found only by its name is read with a warning", "[read]") {
  const ScratchFolder folder;
  Hdf5File(folder / "camera.h5").frames("frames", shape);
  Hdf5File(folder / "master.h5").link("frames", "/frames", "/beamline/camera.h5");
  std::string warnings;
  open_frames(folder / "master.h5::/frames", {[&](Severity, const std::string& text) { warnings += text; }});
  CHECK_THAT(warnings, mentions("/beamline/camera.h5") && mentions(folder / "camera.h5"));
}

TEST_CASE("gaps between detector modules are the fill value, but unmapped frames are missing", "[read]") {
  const ScratchFolder folder;
  Hdf5File(folder / "module.h5").dataset("frames", {2, 1, 2}, {1, 2, 3, 4});
  const auto write = [&](const Shape& whole) {
    Hdf5File(folder / "master.h5").dataset("frames", dimensions_of(whole), {}, [&](hid_t properties) {
      const int fill = 9;
      ok(H5Pset_fill_value(properties, H5T_NATIVE_INT, &fill));
      map_source(properties, whole, "module.h5", {0, 0, 0}, {2, 1, 2});
      map_source(properties, whole, "module.h5", {0, 1, 1}, {2, 1, 2});
    });
    return folder / "master.h5";
  };
  CHECK(read_all(write({2, 2, 3})) == Values{1, 2, 9, 9, 1, 2, 3, 4, 9, 9, 3, 4});
  CHECK_THROWS_WITH(open_frames(write({3, 2, 3})), mentions("lacks 1 of its 3"));
}

TEST_CASE("a virtual dataset that reshapes its source is checked too", "[read]") {
  const ScratchFolder folder;
  Hdf5File(folder / "master.h5").dataset("frames", dimensions_of(shape), {}, [&](hid_t properties) {
    const h5::Handle there = space_of({252, 150});
    ok(H5Sselect_hyperslab(there.get(), H5S_SELECT_SET, Dimensions{0, 0}.data(), nullptr, Dimensions{252, 150}.data(),
                           nullptr));
    ok(H5Pset_virtual(properties, space_of(dimensions_of(shape)).get(), "rows.h5", "/rows", there.get()));
  });
  CHECK_THROWS_WITH(open_frames(folder / "master.h5"), mentions("rows.h5, which is missing"));
  Hdf5File(folder / "rows.h5").dataset("rows", {21, 150}, samples_of({1, 21, 150}));
  CHECK_THROWS_WITH(open_frames(folder / "master.h5"), mentions("maps more of"));
  Hdf5File(folder / "rows.h5").dataset("rows", {252, 150}, samples_of(shape));
  require_samples(folder / "master.h5");
}

TEST_CASE("more sources than file descriptors are all read", "[read]") {
  const ScratchFolder folder;
  constexpr Shape whole{100, 2, 3};
  Hdf5File(folder / "master.h5").dataset("frames", dimensions_of(whole), {}, [&](hid_t properties) {
    for (const Index plane : counting(whole.planes)) {
      Hdf5File(folder / concat(plane, ".h5")).frames("frames", {1, 2, 3}, plane);
      map_source(properties, whole, concat(plane, ".h5"), {static_cast<hsize_t>(plane), 0, 0}, {1, 2, 3});
    }
  });
  struct FewDescriptors {
    rlimit usual{};
    FewDescriptors() {
      getrlimit(RLIMIT_NOFILE, &usual);
      const rlimit few{40, usual.rlim_max};
      REQUIRE(setrlimit(RLIMIT_NOFILE, &few) == 0);
    }
    ~FewDescriptors() { setrlimit(RLIMIT_NOFILE, &usual); }
  } const limit;
  require_samples(folder / "master.h5", whole);
}

TEST_CASE("raw files that stand for a dataset are checked", "[read]") {
  const ScratchFolder folder;
  Hdf5File(folder / "a.h5").frames("frames", shape, 0, [&](hid_t properties) {
    ok(H5Pset_external(properties, (folder / "first.edf").c_str(), 512, hsize_t{5} * 21 * 150 * 2));
    ok(H5Pset_external(properties, (folder / "second.edf").c_str(), 0, H5F_UNLIMITED));
  });
  require_samples(folder / "a.h5");
  cut_short(folder / "second.edf", 2);
  CHECK_THROWS_WITH(open_frames(folder / "a.h5"), mentions("second.edf is truncated"));
}

TEST_CASE("TIFF is read in strips and tiles, compressed or not, in either byte order", "[read]") {
  const ScratchFolder folder;
  for (const char* mode : {"wl", "wb", "w8"})
    for (const int compression : {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE})
      for (const auto& [strip_rows, tile_side] : {std::pair{1000, 0}, {4, 0}, {0, 16}}) {
        CAPTURE(mode, compression, strip_rows);
        write_tiff(folder / "a.tif", shape, 0, {mode, compression, strip_rows, tile_side});
        require_samples(folder / "a.tif");
      }
  cut_short(folder / "a.tif", 3000);
  CHECK_THROWS_WITH(open_frames(folder / "a.tif"), mentions("truncated"));
}

TEST_CASE("a TIFF with the tags of one page holds as many as its description says", "[read]") {
  const ScratchFolder folder;
  const std::string path = folder / "a.tif";
  const std::string description =
      GENERATE("ImageJ=1.54\nimages=12\nslices=12\n", R"({"shape": [3, 4, 21, 150], "truncated": true})");
  // One tall page, whose first tags are then corrected to the height of a frame.
  write_tiff(path, {1, 12 * shape.rows, 150}, 0, {.description = description});
  {
    const File file(path, File::Mode::update);
    const Values values = samples_of(shape);
    const std::vector<std::uint16_t> samples(values.begin(), values.end());
    file.write_at(8, std::as_bytes(std::span(samples)));
    const auto height = static_cast<std::byte>(shape.rows);
    file.write_at(8 + 2 * shape.size() + 2 + 12 + 8, {&height, 1});
  }
  require_samples(path);
  write_tiff(path, {2, 21, 150}, 0, {.description = description});
  CHECK_THROWS_WITH(open_frames(path), mentions("2 of the 12 images"));
}

TEST_CASE("a folder of TIFFs is read in natural order", "[read]") {
  const ScratchFolder folder;
  for (const Index plane : counting(shape.planes))
    write_tiff(folder / concat("f", plane, plane == 3 ? ".TIFF" : ".tif"), {1, 21, 150}, plane,
               {.compression = plane % 2 == 0 ? COMPRESSION_NONE : COMPRESSION_LZW});
  write_text(folder / "._f1.tif", "left by a file manager");
  write_text(folder / "notes.txt", "no frame");
  require_samples(folder.path());
  write_tiff(folder / "overview.tif", {1, 5, 5});
  CHECK_THROWS_WITH(open_frames(folder.path()), mentions("overview.tif is 5 x 5"));
}

TEST_CASE_IF(has_real_data(), real_plugins, "real files from detectors' plug-ins decode", "[read][data]") {
  const auto bitshuffle = real_data("filters/bitshuffle.h5"), blosc = real_data("filters/blosc.h5");
  const Values frame = read_all(bitshuffle);
  CHECK(frame.at(1372 * 2070 + 613) == 922);
  CHECK(std::ranges::count(frame, 4294967295.0) == 251302);
  Values ramp(1'000'000);
  std::iota(ramp.begin(), ramp.end(), 0);
  CHECK((read_all(blosc) == ramp));
}

}  // namespace
}  // namespace hst::test
