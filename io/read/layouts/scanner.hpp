// What the layout of a laboratory scanner is: a way to tell its metadata file, and to say which key holds what.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/read/folders/prefixed_frames.hpp"
#include "io/read/input/ini_file.hpp"
#include "io/read/layouts/layout.hpp"

namespace hst {

// Nothing here has been checked yet.
struct ScannerFacts {
  FrameNaming naming;
  Index first_number = 1;  // Of the frames.
  IniValue projections, rows, columns, white_level;

  IniValue source_m, detector_m;  // From the source to the axis, and to the detector.
  IniValue pixel_um;
  bool pixel_is_at_detector = false;
  std::optional<double> center_row;
  bool likely_reversed = false;

  IniValue first_angle_deg, step_deg;
  std::vector<std::string> angle_tables;  // The first that exists overrules the step.

  std::string other_path;  // The fact that says so, if the scan was no circle.
  std::vector<std::string> warnings;
};

struct ScannerLayout {
  std::string_view name, ending;
  bool (*matches)(const std::string& file);  // Null if the ending tells enough.
  ScannerFacts (*read)(const IniFile& file, const Settings& settings);
};

extern const ScannerLayout nikon_layout, skyscan_layout, phoenix_layout;

PrefixedFrames find_scanner_frames(const ScannerFacts& facts);

// Checks the facts against each other and the frames. A value that the settings replace may be absent or wrong.
FoundScan scan_of_scanner(const ScannerFacts& facts, const Settings& settings);

// No scanner's sign of a tilt is known, so it is only named.
void warn_of_stated_tilt(const IniValue& tilt_deg, const Settings& settings, ScannerFacts& facts);

}  // namespace hst
