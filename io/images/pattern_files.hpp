// The files that hold the patterns of an integration.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hst/settings.hpp"
#include "hst/view.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// A diffraction tomography scan: a frame for each position of the beam, at one angle after another.
struct SinogramScan {
  Index angles = 0, positions = 0;
  Interval angles_deg{0, 180};  // Evenly spread, without the end. They may fall.
  bool is_snake = false;        // The positions of every other angle run backwards.
};

struct PatternsInfo {
  Index frames = 0;
  std::vector<double> radial;
  std::string radial_name, radial_unit;
  std::string settings, poni;   // As JSON, and the text of the file.
  std::vector<double> monitor;  // For sinograms: a reading for each frame, or none.
};

// Each frame's plane has a row for each of these.
enum PatternRow { intensity_row, count_row, errors_row, pattern_rows };

// Call begin(), then write() for every frame, from one thread at a time and in any order, then finish().
class PatternFile {
 public:
  virtual ~PatternFile() = default;

  virtual void begin(const PatternsInfo& info) = 0;
  virtual void write(Index first_frame, View<const float> patterns) = 0;
  virtual void finish() = 0;
};

// Checks the request at once. Its name picks text or HDF5, and nothing has that name before finish().
std::unique_ptr<PatternFile> open_pattern_file(const OutputRequest& request, Index values,
                                               const std::optional<SinogramScan>& sinograms, const Observer& observer);

}  // namespace hst
