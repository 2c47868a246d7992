#include "hst/poni.hpp"

#include "io/base/paths.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

using namespace hst;

namespace {

const std::string geometry = "Distance: 0.2\nPoni1: 0.03\nPoni2: 4e-2\nRot1: 0.1\nRot2: -0.2\nRot3: 0\n";

PoniFile with_config(const std::string& members, const std::string& more = "") {
  return parse_poni("poni_version: 2.1\nDetector_config: {" + members + "}\n" + geometry + more, "setup.poni");
}

PoniFile with_lines(const std::string& lines) { return with_config(R"("pixel1": 1e-4, "pixel2": 1.5e-4)", lines); }

std::vector<double> numbers_of(const PoniFile& file) {
  const Calibration& c = file.calibration;
  return {c.distance_m, c.poni1_m, c.poni2_m, c.rot1_rad, c.rot2_rad, c.rot3_rad, c.pixel1_m, c.pixel2_m};
}

const std::vector<double> expected{0.2, 0.03, 0.04, 0.1, -0.2, 0, 1e-4, 1.5e-4};

}  // namespace

TEST_CASE("every version of PONI gives the same calibration", "[poni]") {
  const PoniFile first = parse_poni(
      "# Done at 18:09\nPixelSize1: 0.0001\nPixelSize2: 0.00015\nSplineFile: None\n" + geometry + "Wavelength: 1e-10",
      "old.poni");
  CHECK(numbers_of(first) == expected);
  CHECK(first.calibration.wavelength_m == 1e-10);

  const PoniFile second =
      with_config(R"("pixel1": 1e-4, "pixel2": 1.5e-4, "max_shape": [90, 110], "splineFile": null)");
  CHECK(numbers_of(second) == expected);
  CHECK(second.detector_shape == std::array<Index, 2>{90, 110});
  CHECK(!second.calibration.wavelength_m);

  const PoniFile third = with_config(
      R"("pixel1": 1e-4, "pixel2": 1.5e-4, "max_shape": null, "sensor": {"material": "Si", "thickness": 1e-3})",
      "poni_version: 3.0\nParallax: False\n");
  CHECK(numbers_of(third) == expected);
  CHECK(!third.detector_shape);
}

TEST_CASE("a PONI file may come from any editor", "[poni]") {
  const test::ScratchFolder folder;
  paths::replace_file(
      folder / "setup.poni",
      "\xef\xbb\xbfPONI_VERSION: 2\r\n\r\ndetector_config:\t{\"Pixel1\": 1e-4, \"PIXEL2\": 1.5e-4}\r\n"
      "  distance : 0.2 \r\nPONI1:.03\r\nponi2: +4E-02\r\nrot1: 0.1\r\nrot2: -0.2\r\nrot3: 0.0\r\n# Rot3: 1");
  CHECK(numbers_of(read_poni(folder / "setup.poni")) == expected);
  CHECK(with_lines("Distance: 0.3\n").calibration.distance_m == 0.3);
}

TEST_CASE("a PONI file's orientation and named detector count", "[poni]") {
  for (const auto& [orientation, rows, columns] :
       {std::tuple{"1", true, true}, {"2", true, false}, {"3", false, false}, {"4", false, true}}) {
    const Calibration found =
        with_config(std::string(R"("orientation": )") + orientation, "Detector: Eiger2_4M").calibration;
    CHECK(std::tuple{found.rows_reversed, found.columns_reversed, found.pixel2_m} == std::tuple{rows, columns, 75e-6});
  }
  CHECK(with_config("", "Detector: Pilatus 2M").calibration.pixel1_m == 172e-6);
  CHECK(with_config("", "Detector: Pilatus4_1M").calibration.pixel1_m == 150e-6);
  CHECK(numbers_of(with_lines("Detector: Pilatus1M")) == expected);
}

TEST_CASE("what a PONI file lacks, or hst cannot do, is refused by name", "[poni]") {
  for (const std::string key : {"Distance", "Poni1", "Poni2", "Rot1", "Rot2", "Rot3"}) {
    CHECK_THROWS_WITH(with_lines(key + ":"), mentions("setup.poni: the key " + key + " is missing"));
    CHECK_THROWS_WITH(with_lines(key + ": 0,2"), mentions("setup.poni: " + key + ": expected a number"));
  }
  for (const auto& [lines, words] : {std::pair{"Distance: -1", "Distance"},
                                     {"Wavelength: 0.5", "in metres"},
                                     {"poni_version: 4", "poni_version 4"},
                                     {"Parallax: True", "Parallax"},
                                     {"SplineFile: frelon.spline", "frelon.spline"},
                                     {"Detector: ImXPadS140", "ImXPadS140"},
                                     {"Detector_config: {'pixel1': 1e-4}", "JSON"}})
    CHECK_THROWS_WITH(with_lines(lines), mentions(words));
  for (const auto& [members, words] : {std::pair{R"("splineFile": "a.spline")", "a.spline"},
                                       {R"("x_offset_file": "dx.edf")", "dx.edf"},
                                       {R"("binning": [2, 2])", "pixel size"},
                                       {R"("pixel1": 172, "pixel2": 172)", "in metres"},
                                       {R"("orientation": 5)", "orientation"},
                                       {R"("max_shape": [5])", "max_shape"}})
    CHECK_THROWS_WITH(with_config(members, "Detector: Pilatus1M"), mentions(words));
  CHECK_THROWS_WITH(with_config("", "Detector: Homemade"), mentions("pixel size of the detector Homemade is unknown"));
  CHECK_THROWS_WITH(with_config("\"a\": " + std::string(100'000, '[')), mentions("nested"));
}
