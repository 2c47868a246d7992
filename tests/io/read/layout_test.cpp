// Where each kind of file keeps its scan.
#include <sys/stat.h>

#include <cstdio>

#include "tests/io/read/scans.hpp"

namespace hst::test::scans {
namespace {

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

TEST_CASE_IF(has_real_data(), real_layouts, "real scans have their known sizes, or are refused with their true cause",
             "[read][data]") {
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
  CAPTURE(name);
  const ScanSurvey survey = survey_scan(path + name.substr(file.size()), {});
  const ScanInfo& info = survey.info;
  CHECK(survey.layout == known.layout);
  CHECK(std::vector{info.projections, info.rows, info.columns, info.flat_frames(), info.darks} == known.sizes);
  REQUIRE(survey.problems.size() == (*known.problem == '\0' ? 0 : 1));
  for (const std::string& problem : survey.problems) CHECK_THAT(problem, mentions(known.problem));
}

}  // namespace
}  // namespace hst::test::scans
