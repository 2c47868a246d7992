// Layouts, the options that replace their parts, and what must stop a run.
#include <sys/stat.h>

#include <cmath>
#include <cstdio>
#include <numbers>

#include "io/read/angles.hpp"
#include "io/read/survey.hpp"
#include "tests/io/read/fixtures.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test {
namespace {

constexpr Index rows = 4, columns = 5;
constexpr Index first_flat = 50, first_dark = 70;  // Planes of the test pattern.
const Values six_angles{0, 30, 60, 90, 120, 150};

Values frames_of(const std::vector<Index>& planes) { return samples_of(planes, {0, rows}, columns); }

struct Opened {
  std::string warnings;
  std::unique_ptr<FileScan> scan;
  ScanInfo info;

  explicit Opened(const std::string& name, const Settings& settings = {})
      : scan(open_scan(name, settings, {[this](Severity, const std::string& text) { warnings += text + '\n'; }})),
        info(scan->info()) {}

  Values projections(Range wanted = {0, rows}) const {
    std::vector<std::uint16_t> samples(info.projections * wanted.size() * info.columns);
    scan->read(counting(info.projections), wanted, std::as_writable_bytes(std::span(samples)));
    return {samples.begin(), samples.end()};
  }
  Values references(Reference kind) const {
    Values values;
    std::vector<float> frame(info.rows * info.columns);
    for (const Index number : counting(kind == Reference::flat ? info.flat_frames() : info.darks)) {
      scan->read_reference(kind, number, {0, info.rows}, frame);
      values.insert(values.end(), frame.begin(), frame.end());
    }
    return values;
  }
  Values flat_positions() const {
    Values positions;
    for (const FlatSeries& series : info.flats) positions.push_back(series.position);
    return positions;
  }
  // Six projections, two flats and one dark.
  void require_plain_scan() const {
    REQUIRE(projections() == frames_of(counting(6)));
    REQUIRE(references(Reference::flat) == frames_of(counting(2, first_flat)));
    REQUIRE(references(Reference::dark) == frames_of({first_dark}));
    REQUIRE(info.angles_deg.size() == six_angles.size());
    for (std::size_t i = 0; i < six_angles.size(); ++i)
      REQUIRE_THAT(info.angles_deg[i], WithinAbs(six_angles[i], 1e-12));
  }
};

using Change = std::function<void(const Hdf5File&)>;

struct Scans : ScratchFolder {
  std::string exchange(const Change& change = {}, const std::string& name = "scan.h5") const {
    const Hdf5File file(*this / name);
    file.frames("exchange/data", {6, rows, columns});
    file.frames("exchange/data_white", {2, rows, columns}, first_flat);
    file.frames("exchange/data_dark", {1, rows, columns}, first_dark);
    file.numbers("exchange/theta", six_angles);
    if (change) change(file);
    return *this / name;
  }
  std::string with_theta(const Values& angles, const std::string& units = "") const {
    return exchange([&](const Hdf5File& file) {
      file.remove("exchange/theta");
      if (!angles.empty()) file.numbers("exchange/theta", angles, units);
    });
  }

  StatedAngles listed(const std::string& bytes) const {
    write_text(*this / "list.txt", bytes);
    return read_angle_list(*this / "list.txt");
  }

  // A dark, a flat, three projections, an invalid frame, a flat and three more projections.
  static void keyed_frames(const Hdf5File& file, const std::string& path, Index written = 10, Index size = 10) {
    std::vector<Index> planes{first_dark, first_flat, 0, 1, 2, 99, first_flat + 1, 3, 4, 5};
    planes.resize(written);
    file.dataset(path, dimensions_of({size, rows, columns}), frames_of(planes), chunked({1, rows, columns}));
  }
  static inline const Values keys{2, 1, 0, 0, 0, 3, 1, 0, 0, 0}, keyed_angles{0, 0, 0, 30, 60, NAN, 60, 90, 120, 150};

  static void add_entry(const Hdf5File& file, const std::string& entry) {
    file.text(entry + "/definition", "NXtomo");
    keyed_frames(file, entry + "/instrument/detector/data");
    file.numbers(entry + "/instrument/detector/image_key", keys);
    file.numbers(entry + "/sample/rotation_angle", keyed_angles, "degree");
  }
  std::string nxtomo(const Change& change = {}) const {
    const Hdf5File file(*this / "scan.nx");
    add_entry(file, "entry");
    if (change) change(file);
    return *this / "scan.nx";
  }
};

const std::string detector = "entry/instrument/detector/";

TEST_CASE_METHOD(Scans, "Data Exchange is read in either order of axes", "[read]") {
  const Opened plain(exchange());
  plain.require_plain_scan();
  CHECK(plain.warnings.empty());
  CHECK(plain.scan->files() == std::vector{*this / "scan.h5"});
  CHECK_FALSE(plain.info.pixel_size_um);

  const Storage storage = GENERATE(Storage{}, chunked({1, 1, columns}, deflated));
  const auto as_sinograms = [&](const Hdf5File& file) {
    for (const auto& [name, planes] : {std::pair{"exchange/data", counting(6)},
                                       {"exchange/data_white", counting(2, first_flat)},
                                       {"exchange/data_dark", counting(1, first_dark)}}) {
      Values values;
      for (const Index row : counting(rows))
        for (const double value : samples_of(planes, {row, row + 1}, columns)) values.push_back(value);
      file.remove(name);
      file.dataset(name, {rows, planes.size(), columns}, values, storage);
      file.attribute(name, "axes", "y:theta:x");
    }
  };
  Opened(exchange(as_sinograms, "sinograms.h5")).require_plain_scan();
  Opened(*this / "sinograms.h5::/exchange/data").require_plain_scan();
}

TEST_CASE_METHOD(Scans, "APS and ALS state their physics in different ways", "[read]") {
  const std::string instrument = "measurement/instrument/", flat_fields = "process/acquisition/flat_fields/";
  const Opened aps(exchange([&](const Hdf5File& file) {
    file.numbers(instrument + "detector/pixel_size", {6.5}, "microns");
    file.numbers(instrument + "detection_system/objective/resolution", {0.65}, "microns");
    file.text(instrument + "detector/different_flat_exposure", "Different");
    file.numbers(instrument + "detector/exposure_time", {0.2});
    file.numbers(instrument + "detector/exposure_time_flat", {0.05});
    file.text(flat_fields + "flat_field_mode", "Both");
    file.numbers(flat_fields + "num_flat_fields", {1});
    file.remove("exchange/data_dark");
    file.dataset("exchange/data_dark", {1, rows, columns}, Values(rows * columns, 0));
    file.numbers("process/acquisition/dark_fields/dark_field_value", {100});
  }));
  CHECK(aps.info.pixel_size_um == 0.65);
  CHECK(aps.flat_positions() == Values{-0.5, 5.5});
  CHECK(aps.info.flats[1].exposure == 0.25);
  CHECK(aps.references(Reference::dark) == Values(rows * columns, 100));

  const auto as_als = [&](const Hdf5File& file) {
    file.remove("exchange/theta");
    file.numbers("process/acquisition/rotation/range", {150});
    file.numbers(instrument + "detector/pixel_size", {0.002});
    file.numbers(instrument + "monochromator/energy", {24000});
    file.numbers(instrument + "camera_motor_stack/setup/camera_distance", {30, 30, 30});
  };
  const Opened als(exchange(as_als, "als.h5"));
  als.require_plain_scan();
  CHECK_THAT(als.warnings, mentions("0 to 150 degrees"));
  CHECK(als.info.pixel_size_um.value() == Approx(2));
  CHECK(als.info.energy_kev.value() == Approx(24));
  CHECK(als.info.distance_m.value() == Approx(0.03));
}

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

TEST_CASE_METHOD(Scans, "NXtomo's keys sort its frames", "[read]") {
  {
    const Opened opened(nxtomo([](const Hdf5File& file) {
      file.numbers(detector + "count_time", {1, 1, 2, 2, 2, 2, 4, 2, 2, 2});
    }));
    opened.require_plain_scan();
    CHECK(opened.flat_positions() == Values{-0.5, 2.5});
    CHECK(Values{opened.info.flats[0].exposure, opened.info.flats[1].exposure} == Values{0.5, 2});
    CHECK(opened.warnings.empty());
    Opened(*this / "scan.nx::" + detector + "data").require_plain_scan();
  }
  const auto keyed = [&](const char* name, const Values& values) {
    return nxtomo([&](const Hdf5File& file) {
      file.remove(detector + "image_key");
      file.numbers(detector + name, values);
    });
  };
  CHECK(Opened(keyed("image_key_control", {2, 1, 0, 0, 0, 3, 1, 0, -1, -1})).projections() == frames_of(counting(4)));
  CHECK_THROWS_WITH(Opened(keyed("image_key", {2, 1, 0, 0, 0, 7, 1, 0, 0, 0})), mentions("frame 5 the key 7"));
  CHECK_THROWS_WITH(Opened(keyed("image_key", {2, 1, 0, 0})), mentions("10 frames") && mentions("only 4"));
}

TEST_CASE_METHOD(Scans, "of several entries the first is taken aloud, and a path picks another", "[read]") {
  const std::string scan = nxtomo([](const Hdf5File& file) {
    file.remove("entry");
    add_entry(file, "entry10");
    add_entry(file, "entry9");
    file.numbers("entry10/sample/x_pixel_size", {3});
  });
  CHECK_THAT(Opened(scan).warnings, mentions("/entry9, /entry10"));
  CHECK_FALSE(Opened(scan).info.pixel_size_um);
  CHECK(Opened(scan + "::entry10").info.pixel_size_um == 3);
  CHECK(Opened(scan + "::/entry10/").warnings.empty());
}

TEST_CASE_METHOD(Scans, "NXtomo's units are converted, and placeholders count as missing", "[read]") {
  const ScanInfo stated = Opened(nxtomo([](const Hdf5File& file) {
                            file.numbers(detector + "x_pixel_size", {2e-6}, "m");
                            file.numbers(detector + "distance", {150});
                            file.numbers("entry/beam/incident_energy", {19500});
                            file.attribute("entry/beam/incident_energy", "unit", "eV");
                          })).info;
  CHECK(stated.pixel_size_um.value() == Approx(2));
  CHECK(stated.distance_m.value() == Approx(0.15));
  CHECK(stated.energy_kev.value() == Approx(19.5));

  const Opened unset(nxtomo([](const Hdf5File& file) {
    file.numbers("entry/sample/x_pixel_size", {NAN}, "undefined");
    file.numbers(detector + "x_pixel_size", {2}, "furlong");
    file.text(detector + "distance", "b2017b74-c39d");
    file.numbers("entry/instrument/beam/incident_energy", {-1}, "keV");
  }));
  CHECK_FALSE((unset.info.pixel_size_um || unset.info.distance_m || unset.info.energy_kev));
  CHECK_THAT(unset.warnings, mentions("furlong"));
}

TEST_CASE_METHOD(Scans, "NXtomo's flips apply to every frame", "[read]") {
  struct Flip {
    const char *dataset, *version;
    double value;
    bool rows, columns;
  };
  const Flip flip = GENERATE(
      Flip{"x_flipped", "1.0", 1, false, true}, Flip{"y_flipped", "1.0", 1, true, false},
      Flip{"transformations/rz", "1.3", 180, false, true}, Flip{"transformations/ry", "1.3", -180, true, false},
      Flip{"transformations/rx", "1.3", 180, true, true}, Flip{"transformations/ry", "2.0", 180, false, true},
      Flip{"transformations/rx", "2.0", 180, true, false}, Flip{"transformations/rx", "2.0", 0, false, false});
  CAPTURE(flip.dataset, flip.version);
  const Opened opened(nxtomo([&](const Hdf5File& file) {
    file.numbers(detector + flip.dataset, {flip.value});
    file.attribute("entry", "version", flip.version);
  }));
  const auto flipped = [&](const std::vector<Index>& planes, Range wanted) {
    Values values;
    for (const Index plane : planes)
      for (const Index row : counting(wanted.size(), wanted.begin))
        for (const Index column : counting(columns))
          values.push_back(
              sample_at(plane, flip.rows ? rows - 1 - row : row, flip.columns ? columns - 1 - column : column));
    return values;
  };
  CHECK(opened.projections({0, 3}) == flipped(counting(6), {0, 3}));
  CHECK(opened.references(Reference::flat) == flipped(counting(2, first_flat), {0, rows}));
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

TEST_CASE_METHOD(Scans, "Diamond's masters link to their frames", "[read]") {
  const bool is_newer = GENERATE(false, true);
  const std::string master = *this / "master.nxs";
  {
    const Hdf5File file(master);
    const std::string camera = is_newer ? "entry/instrument/imaging/" : "entry1/tomo_entry/instrument/detector/";
    file.link(camera + "data", "entry/data", "/beamline/raw/camera.hdf");
    file.numbers(camera + "image_key", keys);
    file.numbers(is_newer ? "entry/imaging/stage_theta_value" : "entry1/tomo_entry/data/rotation_angle", keyed_angles);
    if (is_newer) {
      file.link("entry/imaging/stage_theta_value_set", "/set", "lost.h5");
      file.numbers("entry/instrument/EtherCAT/image_key", Values(10, 0));
      file.numbers("entry/instrument/EtherCAT/data", Values(10, 0));
    }
  }
  const ScanSurvey survey = survey_scan(master, {});
  CHECK(survey.layout == "Diamond NeXus");
  CHECK(survey.info.projections == 6);
  REQUIRE(survey.problems.size() == 1);
  CHECK_THAT(survey.problems[0], mentions("/beamline/raw/camera.hdf"));

  keyed_frames(Hdf5File(*this / "camera.hdf"), "entry/data");
  const Opened opened(master);
  opened.require_plain_scan();
  CHECK_THAT(opened.warnings, mentions("same name"));
  CHECK(opened.scan->files().size() == 2);
}

TEST_CASE_METHOD(Scans, "ALS's older files have a dataset for each frame", "[read]") {
  const auto write = [&](Index left_out) {
    const Hdf5File file(*this / "als.h5");
    for (const Index plane : counting(6))
      if (plane != left_out) file.frames(concat("my_bak/my_bak_0000_000", plane, ".tif"), {1, rows, columns}, plane);
    file.frames("my_bak/my_bakbak_0000_0000.tif", {1, rows, columns}, first_flat);
    file.frames("my_bak/my_bakbak_0000_0005.tif", {1, rows, columns}, first_flat + 1);
    file.frames("my_bak/my_bakdrk_0000_0005.tif", {1, rows, columns}, first_dark);
    file.attribute("my_bak", "nangles", "6\r");
    file.attribute("my_bak", "arange", "150.000000\r");
    file.attribute("my_bak", "pxsize", "0.000650\r");
    return *this / "als.h5";
  };
  CHECK_THROWS_WITH(Opened(write(2)), mentions("lacks 1 of its 6"));
  const Opened opened(write(-1));
  opened.require_plain_scan();
  CHECK(opened.flat_positions() == Values{-0.5, 5.5});
  CHECK(opened.info.pixel_size_um.value() == Approx(0.65));
}

TEST_CASE_METHOD(Scans, "a raw BLISS file is recognised, and works by naming its datasets", "[read]") {
  const std::string raw = *this / "raw.h5";
  {
    const Hdf5File file(raw);
    for (const char* entry : {"2.1", "3.1", "4.1"}) file.text(concat(entry, "/title"), "tomo");
    file.frames("2.1/measurement/pco", {1, rows, columns}, first_dark);
    file.frames("3.1/measurement/pco", {2, rows, columns}, first_flat);
    file.frames("4.1/instrument/pco/data", {6, rows, columns});
    file.link("4.1/measurement/pco", "/4.1/instrument/pco/data");
    file.numbers("4.1/measurement/srot", six_angles);
  }
  CHECK_THROWS_WITH(Opened(raw), mentions("BLISS") && mentions("nxtomomill"));
  for (const char* frames : {"::/4.1/measurement/pco", "::/4.1/instrument/pco/data"})
    Opened(raw + frames, {.flats = raw + "::/3.1/measurement/pco",
                          .darks = raw + "::/2.1/measurement/pco",
                          .angles = raw + "::/4.1/measurement/srot"})
        .require_plain_scan();
}

TEST_CASE_METHOD(Scans, "one image is a sinogram", "[read]") {
  write_tiff(*this / "sinogram.tif", {1, 6, columns});
  {
    const Hdf5File file(*this / "sinogram.h5");
    file.dataset("row/values", {6, columns}, samples_of({1, 6, columns}));
    file.numbers("row/theta", six_angles);
  }
  for (const auto& [name, angles] : {std::pair{"sinogram.tif", "0:180"}, {"sinogram.h5", ""}}) {
    const Opened opened(*this / name, {.input = InputKind::attenuation, .angles = angles});
    CHECK(opened.info.angles_deg == six_angles);
    CHECK(opened.projections({0, 1}) == samples_of({1, 6, columns}));
  }
}

TEST_CASE_METHOD(Scans, "names sort a folder of TIFFs, and a gap in their numbers is a missing frame", "[read]") {
  const Shape frame{1, rows, columns};
  for (const Index plane : counting(6)) write_tiff(*this / concat("flatworm_", plane + 7, ".tif"), frame, plane);
  for (const Index i : counting(2)) write_tiff(*this / concat("flatworm_flat", i, ".tif"), frame, first_flat + i);
  for (const char* name : {"Darks", "slices"}) {
    REQUIRE(::mkdir((*this / name).c_str(), 0700) == 0);
    write_tiff(*this / concat(name, "/flatworm.tif"), frame, first_dark);
  }
  Settings settings{.angles = "0:180"};
  Opened(path(), settings).require_plain_scan();

  REQUIRE(std::remove((*this / "flatworm_9.tif").c_str()) == 0);
  CHECK_THROWS_WITH(Opened(path(), settings), mentions("lacks 1 of its 6"));
  settings.skip_missing = true;
  CHECK(Opened(path(), settings).info.angles_deg == Values{0, 30, 90, 120, 150});
  write_tiff(*this / "other_1.tif", frame);
  CHECK_THROWS_WITH(Opened(path(), settings), mentions("several series"));
}

TEST_CASE("real scans have their known sizes, or are refused with their true cause", "[read][data]") {
  struct Known {
    const char *name, *layout, *problem;
    std::vector<Index> sizes;
  };
  const Known known = GENERATE(
      Known{"aps_tooth.h5", "Data Exchange", "", {181, 2, 640, 10, 10}},
      Known{"als832_lego_legacy.h5", "ALS legacy", "", {64, 59, 50, 12, 4}},
      Known{"dls_k11/k11-18014.nxs", "Diamond NeXus", "", {3001, 22, 26, 100, 100}},
      Known{"dls_i13_24888.nxs", "Diamond NeXus", "pco1-24888.hdf", {91, 0, 0, 10, 10}},
      Known{"dls_i12_112482_360.nxs", "Diamond NeXus", "pco1-112482.hdf", {3601, 0, 0, 100, 50}},
      Known{"aps_tomoscan_no_theta.h5", "Data Exchange", "6401", {11, 50, 50, 5, 5}},
      Known{"dls_stxm_single_sino.nxs::/entry1/stxm_entry/data/data", "HDF5 dataset", "no flats", {52, 1, 101, 0, 0}});
  const std::string name = known.name, file = name.substr(0, name.find("::"));
  const auto path = real_data("tomo/" + file);
  if (!path) return;
  CAPTURE(name);
  const ScanSurvey survey = survey_scan(*path + name.substr(file.size()), {});
  const ScanInfo& info = survey.info;
  CHECK(survey.layout == known.layout);
  CHECK(std::vector{info.projections, info.rows, info.columns, info.flat_frames(), info.darks} == known.sizes);
  REQUIRE(survey.problems.size() == (*known.problem == '\0' ? 0 : 1));
  for (const std::string& problem : survey.problems) CHECK_THAT(problem, mentions(known.problem));
}

}  // namespace
}  // namespace hst::test
