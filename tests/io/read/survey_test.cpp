// Parts of a scan that are missing, and the options that replace them.
#include <numbers>

#include "tests/io/read/scans.hpp"

namespace hst::test::scans {
namespace {

TEST_CASE_METHOD(Scans, "no darks is a warning, and no flats a refusal unless the frames are normalised", "[read]") {
  CHECK_THAT(Opened(exchange([](auto& file) { file.remove("exchange/data_dark"); })).warnings, mentions("no darks"));
  const std::string bare = exchange([](auto& file) { file.remove("exchange/data_white"); });
  CHECK_THROWS_WITH(Opened(bare), mentions("no flats") && mentions("--flats") && mentions("--input"));
  CHECK(Opened(bare, {.input = InputKind::transmission}).warnings.empty());
  CHECK_THROWS_AS(Opened(bare, {.input = InputKind::attenuation, .flats = bare}), UsageError);
  CHECK_THROWS_WITH(Opened(exchange([](const Hdf5File& file) {
                      file.remove("exchange/data_white");
                      file.frames("exchange/data_white", {2, rows, 9});
                    })),
                    mentions("4 x 9") && mentions("4 x 5"));
}

TEST_CASE_METHOD(Scans, "flats and darks come from other files of any kind", "[read]") {
  const std::string bare = exchange(
      [](const Hdf5File& file) {
        file.remove("exchange/data_dark");
        file.remove("exchange/data_white");
        file.link("exchange/data_white", "/flats", "lost.h5");
      },
      "bare.h5");
  CHECK_THROWS_WITH(Opened(bare), mentions("lost.h5"));
  write_tiff(*this / "dark.tif", {1, rows, columns}, first_dark);
  Hdf5File(*this / "flats.h5").dataset("any", {2, rows, columns}, frames_of({50, 51}), {}, H5T_IEEE_F32BE);
  Hdf5File(*this / "dark.h5").dataset("any", {rows, columns}, frames_of({first_dark}));
  const std::string whole = exchange();
  for (const auto& [flats, darks] : {std::pair{whole, nxtomo()},
                                     {*this / "flats.h5", *this / "dark.tif"},
                                     {whole + "::/exchange/data_white", *this / "dark.h5"}}) {
    const Opened opened(bare, {.flats = flats, .darks = darks});
    opened.require_plain_scan();
    CHECK(opened.scan->files().size() == 3);
  }
  // Its projections must not pass for darks.
  exchange([](auto& file) { file.remove("exchange/data_dark"); });
  CHECK_THROWS_WITH(Opened(bare, {.flats = whole, .darks = whole}), mentions("--darks") && mentions("without darks"));
}

TEST_CASE_METHOD(Scans, "angles that are missing, in radians or too few never pass silently", "[read]") {
  CHECK_THROWS_WITH(Opened(with_theta({})), mentions("--angles"));
  Opened(with_theta({}), {.angles = "0:180"}).require_plain_scan();
  CHECK(Opened(with_theta({}), {.angles = "-90 : -270"}).info.angles_deg == Values{-90, -120, -150, -180, -210, -240});
  for (const char* wrong : {"0:", "5:5", "0:180:1", "a:b"})
    CHECK_THROWS_AS(Opened(with_theta({}), {.angles = wrong}), UsageError);
  CHECK_THROWS_WITH(Opened(with_theta({0, 1, 2, 3, 4})), mentions("5 angles") && mentions("6 projections"));
  CHECK_THROWS_WITH(Opened(with_theta(Values(7, 1))), mentions("7 angles") && mentions("6 projections"));
  CHECK_THROWS_WITH(Opened(with_theta({0, 30, NAN, 90, INFINITY, 150})), mentions("2 of the angles"));
  CHECK_THROWS_WITH(Opened(with_theta(Values(6, 0))), mentions("are all 0"));

  Values radians = six_angles;
  for (double& angle : radians) angle *= std::numbers::pi / 180;
  Opened(with_theta(radians, "rad")).require_plain_scan();
  CHECK_THAT(Opened(with_theta(radians, "degrees")).warnings, mentions("radians"));
  CHECK_THROWS_WITH(Opened(with_theta({0, 0.1, 0.2, 0.3, 0.4, 0.5})), mentions("degrees or radians"));
  const Opened guessed(with_theta({0, 0.6, 1.2, 1.8, 2.4, std::numbers::pi}));
  CHECK(guessed.info.angles_deg.back() == Approx(180));
  CHECK_THAT(guessed.warnings, mentions("taken as radians"));
}

TEST_CASE_METHOD(Scans, "--angles takes a text file or a dataset, for the projections or for all frames", "[read]") {
  write_text(*this / "angles.txt", "0\n30\n60\n90\n120\n150\n");
  Opened(with_theta({1, 2}), {.angles = *this / "angles.txt"}).require_plain_scan();
  Hdf5File(*this / "motor.h5").numbers("position", keyed_angles);
  const std::string scan = nxtomo([](auto& file) { file.remove("entry/sample"); });
  for (const char* name : {"angles.txt", "motor.h5::/position"})
    Opened(scan, {.angles = *this / name}).require_plain_scan();
  CHECK_THROWS_WITH(Opened(scan, {.angles = *this / "motor.h5"}), mentions("::/"));
  CHECK_THROWS_WITH(Opened(scan, {.angles = *this / "none.txt"}), mentions("--angles") && mentions("none.txt"));
}

TEST_CASE_METHOD(Scans, "angle lists are read as people save them", "[read]") {
  using namespace std::string_literals;
  const std::string text =
      GENERATE(as<std::string>(), "-10\n0.5\n90", "\xef\xbb\xbf"s + "angle\r\n-10\r\n0.5\r\n90\r\n\r\n",
               "-10\r0.5\r90\r", "# in degrees\n-10, +0.5, 9e1 # the last", "-10;0,5;90",
               "Angle, degrees\n-10,0\n0,5\n90,0", "file,note,theta\n,,deg\na.tif,\"x, y\",-10\nb.tif,,0.5\nc.tif,z,90",
               "# n angle t\n4 -10 1\n5 0.5 1\n6 90 1", "-10\n0,5\n90\n", "Winkel\n-10,0\n0,5\n90,0\n",
               "-10,0\n0,5\n90,0\n", "\"-10\"\n\"0,5\"\n\"90\"\n", "[-10.   0.5\n 90. ]", "0\t-10\n1\t0.5\n2\t90\n",
               "Scan 12\n\nframe,time (s),Angle (deg)\n7,0.1,-10\n8,0.2,0.5\n9,0.3,90\n,,\n",
               "theta;n\n-10;1\n0,5;2\n90;3\n", "\xe2\x88\x92"s + "10\xc2\xb0\n0.5\xc2\xb0\n90 \xc2\xb0",
               "-10\xb0\n0.5\xb0\n90\xb0", "\xff\xfe-\0001\0000\0\n\0000\0.\0005\0\n\0009\0000\0"s);
  CAPTURE(text);
  CHECK(listed(text).values == Values{-10, 0.5, 90});
}

TEST_CASE_METHOD(Scans, "an angle list that is broken or ambiguous is refused with its line", "[read]") {
  CHECK_THROWS_WITH(listed("0\n1\n2O\n3"), mentions("line 3") && mentions("'2O'"));
  CHECK_THROWS_WITH(listed("0\nnan\n"), mentions("line 2"));
  CHECK_THROWS_WITH(listed("0,0\n1,45\n2,90\n"), mentions("one number or two"));
  CHECK_THROWS_WITH(listed("5 0.1\n6 0.2\n7 0.3\n"), mentions("several columns"));
  CHECK_THROWS_WITH(listed("angles\n"), mentions("no line of numbers"));
  CHECK(listed("n,angle\n0,0\n1,45\n2,90\n").values == Values{0, 45, 90});
  CHECK_THROWS_WITH(listed("n,angle,t\n0,,1\n1,45,2\n"), mentions("line 2"));
  CHECK_THROWS_WITH(listed("n,angle\n0,0\n1,4,5\n"), mentions("line 3 has 3 columns"));
  CHECK_THAT(listed("0 10\n1 20\n2 30\n").guess, mentions("the second"));
  CHECK(listed("# theta [rad]\n0\n1.5\n").unit == "rad");
}

TEST_CASE_METHOD(Scans, "a scan that was cut short is refused, or read from the frames that exist", "[read]") {
  const Settings skipping{.skip_missing = true};
  // Unwritten chunks, the blank end of a chunk, and the blank end of a contiguous dataset.
  for (const Storage& storage :
       {chunked({1, rows, columns}), chunked({3, rows, columns}, deflated),
        Storage([](hid_t properties) { ok(H5Pset_fill_time(properties, H5D_FILL_TIME_ALLOC)); })}) {
    const std::string scan = exchange([&](const Hdf5File& file) {
      file.remove("exchange/data");
      file.dataset("exchange/data", {6, rows, columns}, frames_of(counting(4)), storage);
    });
    CHECK_THROWS_WITH(Opened(scan), mentions("lacks 2 of its 6 projections") && mentions("--skip-missing"));
    const Opened opened(scan, {.angles = "0:360", .skip_missing = true});
    CHECK(opened.projections() == frames_of(counting(4)));
    CHECK(opened.info.angles_deg == Values{0, 60, 120, 180});
    CHECK_THAT(opened.warnings, mentions("lacks 2"));
  }
  // The stack is as long as planned, or only as long as it got.
  for (const Index size : {10, 5}) {
    const std::string scan = nxtomo([&](const Hdf5File& file) {
      file.remove(detector + "data");
      keyed_frames(file, detector + "data", 5, size);
    });
    CHECK_THROWS_WITH(Opened(scan), mentions("lacks 3 of its 6 projections"));
    const Opened opened(scan, skipping);
    CHECK(opened.info.angles_deg == Values{0, 30, 60});
    CHECK(opened.references(Reference::flat) == frames_of({first_flat}));
  }
  Opened(with_theta({0, 30, 60, 90, 120, 150, 180, 210}), skipping).require_plain_scan();
}

TEST_CASE_METHOD(Scans, "a lost source costs only its own frames", "[read]") {
  Hdf5File(*this / "head.h5").dataset("frames", {3, rows, columns}, frames_of({first_dark, first_flat, 0}));
  Hdf5File(*this / "tail.h5").dataset("frames", {4, rows, columns}, frames_of({first_flat + 1, 3, 4, 5}));
  const std::string scan = nxtomo([](const Hdf5File& file) {
    file.remove(detector + "data");
    file.dataset(detector + "data", {10, rows, columns}, {}, [](hid_t properties) {
      map_source(properties, {10, rows, columns}, "head.h5", {0, 0, 0}, {3, rows, columns});
      map_source(properties, {10, rows, columns}, "middle.h5", {3, 0, 0}, {3, rows, columns});
      map_source(properties, {10, rows, columns}, "tail.h5", {6, 0, 0}, {4, rows, columns});
    });
  });
  CHECK_THROWS_WITH(Opened(scan), mentions("middle.h5"));
  const Opened opened(scan, {.skip_missing = true});
  CHECK(opened.projections() == frames_of({0, 3, 4, 5}));
  CHECK(opened.info.angles_deg == Values{0, 90, 120, 150});
  CHECK(opened.flat_positions() == Values{-0.5, 0.5});
}

}  // namespace
}  // namespace hst::test::scans
