// What a scan states of its beam and its bad pixels.
#include "tests/io/read/scans.hpp"

namespace hst::test::scans {
namespace {

// One for each frame of nxtomo(): a dark, a flat, three projections, an invalid frame, a flat and three projections.
const Values ring_currents{10, 11, 12, 13, 14, 15, 16, 17, 18, 19};

TEST_CASE_METHOD(Scans, "a monitor's readings follow the frames that are used", "[read]") {
  const std::string path =
      GENERATE("control/data", "instrument/source/current", "instrument/ionc_i/ionc_i", "diode/data");
  const auto with_monitor = [&](const Hdf5File& file) {
    file.numbers("entry/" + path, ring_currents);
    file.numbers("entry/Furnace_temp/data", Values(10, 300));
    file.attribute("entry/Furnace_temp", "NX_class", "NXmonitor");
    if (path == "diode/data") file.attribute("entry/diode", "NX_class", "NXmonitor");
  };
  const std::string scan = nxtomo(with_monitor);
  const ScanInfo::Monitor monitor = Opened(scan).info.monitor;
  CHECK_THAT(monitor.name, mentions(path));
  CHECK(monitor.projections == Values{12, 13, 14, 17, 18, 19});
  CHECK(monitor.flats == Values{11, 16});
  const ScanInfo::Monitor other_flats = Opened(scan, {.flats = exchange()}).info.monitor;
  CHECK(other_flats.projections == monitor.projections);
  CHECK(other_flats.flats.empty());

  const Opened cut_short(nxtomo([&](const Hdf5File& file) {
                           with_monitor(file);
                           file.remove(detector + "data");
                           keyed_frames(file, detector + "data", 5, 5);
                         }),
                         {.skip_missing = true});
  CHECK(cut_short.info.monitor.projections == Values{12, 13, 14});
  CHECK(cut_short.info.monitor.flats == Values{11});
}

TEST_CASE_METHOD(Scans, "a monitor may cover only the projections, and one value is none", "[read]") {
  const auto monitor_of = [&](const Values& control, const Values& current) {
    return Opened(nxtomo([&](const Hdf5File& file) {
             file.numbers("entry/control/data", control);
             file.numbers("entry/instrument/source/current", current);
           }))
        .info.monitor;
  };
  CHECK(monitor_of({300}, {300}).projections.empty());
  CHECK(monitor_of({1, 2, 3, 4, 5, 6}, ring_currents).projections == Values{1, 2, 3, 4, 5, 6});
  CHECK(monitor_of({1, 2, 3, 4, 5, 6}, ring_currents).flats.empty());
  CHECK(monitor_of(Values(10, -1), ring_currents).flats == Values{11, 16});
}

TEST_CASE_METHOD(Scans, "masks and lists of bad pixels are flipped with the frames", "[read]") {
  const bool is_flipped = GENERATE(false, true);
  Values mask(rows * columns, 0);
  mask[1] = 1;
  mask[2] = 1 << 16;
  mask[columns] = (1 << 15) + (1 << 20);
  const std::string scan = nxtomo([&](const Hdf5File& file) {
    file.dataset(detector + "pixel_mask", {rows, columns}, mask, {}, H5T_STD_U32LE);
    file.numbers(detector + "x_flipped", {is_flipped ? 1.0 : 0.0});
  });
  using Pixels = std::vector<Index>;
  CHECK(Opened(scan).info.bad_pixels == (is_flipped ? Pixels{3, 9} : Pixels{1, 5}));

  write_text(*this / "bad.txt", "3 4\n0 1\n");
  const Opened listed_too(scan, {.bad_pixels = *this / "bad.txt"});
  CHECK(listed_too.info.bad_pixels == (is_flipped ? Pixels{3, 9, 15} : Pixels{1, 5, 19}));
  CHECK(listed_too.scan->files().back() == *this / "bad.txt");
  CHECK(Opened(exchange(), {.bad_pixels = scan + "::" + detector + "pixel_mask"}).info.bad_pixels == Pixels{1, 2, 5});
}

TEST_CASE_METHOD(Scans, "lists of bad pixels are read as people save them", "[read]") {
  const std::string text =
      GENERATE(as<std::string>(), "1 2\n3 0", "\xef\xbb\xbfrow,column\r\n1,2\r\n3,0\r\n,\r\n",
               "# x y\n2 1\n0 3 # dead\n", "Camera 2\n\nn;Column;Row\n0;2,0;1,0\n1;0,0;3,0\n", "(1, 2)\n(3, 0)\n(1, 2)",
               "1.0e+00\t2.0e+00\n3.0e+00\t0.0e+00\n", "kind,row,col\nhot,1,2\ndead,3,0", "1, 2, hot\n3, 0, dead",
               "\"1\",\"2\"\n\"3\",\"0\"", "# row and column\n1 2\n3 0");
  CAPTURE(text);
  write_text(*this / "bad.txt", text);
  CHECK(Opened(exchange(), {.bad_pixels = *this / "bad.txt"}).info.bad_pixels == std::vector<Index>{7, 15});
}

TEST_CASE_METHOD(Scans, "bad pixels that do not fit the frames are named", "[read]") {
  const auto open_with = [&](const std::string& text) {
    write_text(*this / "bad.txt", text);
    return Opened(exchange(), {.bad_pixels = *this / "bad.txt"});
  };
  CHECK_THROWS_WITH(open_with("0 0\n4 1\n"), mentions("line 2") && mentions("bad.txt") && mentions("4 x 5"));
  for (const char* text : {"1 2 3\n", "7\n", "1.5 2\n", "pixel 1 2\n"})
    CHECK_THROWS_WITH(open_with(text), mentions("line 1"));
  CHECK_THROWS_WITH(open_with("row,column\nnone,2\n1,1\n"), mentions("line 2"));
  CHECK_THAT(open_with("row,column\n").warnings, mentions("no pixel"));
  write_tiff(*this / "bad.tif", {1, columns, rows});
  CHECK_THROWS_WITH(Opened(exchange(), {.bad_pixels = *this / "bad.tif"}), mentions("bad.tif") && mentions("5 x 4"));

  const Opened opened(nxtomo([](const Hdf5File& file) {
    file.dataset(detector + "pixel_mask", {2, 2}, {1, 0, 0, 0});
  }));
  CHECK(opened.info.bad_pixels.empty());
  CHECK_THAT(opened.warnings, mentions("pixel_mask"));
}

}  // namespace
}  // namespace hst::test::scans
