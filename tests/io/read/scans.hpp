// Small scans with a known pattern, and what opening one gives.
#pragma once

#include <cmath>

#include "io/read/input/angles.hpp"
#include "io/read/scan/survey.hpp"
#include "tests/io/read/fixtures.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test::scans {

inline constexpr Index rows = 4, columns = 5;
inline constexpr Index first_flat = 50, first_dark = 70;  // Planes of the test pattern.
inline const Values six_angles{0, 30, 60, 90, 120, 150};

inline Values frames_of(const std::vector<Index>& planes) { return samples_of(planes, {0, rows}, columns); }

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

inline const std::string detector = "entry/instrument/detector/";

}  // namespace hst::test::scans
