// What open_scan finds, with every problem and not only the first.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/read/folders/listed_series.hpp"
#include "io/read/scan/open_scan.hpp"

namespace hst {

struct ScanSurvey {
  std::string layout;
  ScanInfo info;  // Rows and columns are 0 if the frames cannot be opened.
  std::string storage, compression;
  std::string projections_origin, flats_origin, darks_origin, angles_origin, pitch_origin, times_origin;
  std::string scanner_file;  // Of a laboratory scanner.
  bool flip_rows = false, flip_columns = false;
  Index missing_projections = 0;
  Index planned_projections = 0;     // As its frames or its list of angles say, whichever is more.
  std::vector<ListedSeries> series;  // Of a folder or a pattern.
  std::vector<std::string> files;
  std::vector<std::string> problems;  // Each would stop a run.
  std::vector<std::string> warnings;
  std::unique_ptr<FileScan> scan;  // Only if there is no problem.
};

std::string_view name_of(InputKind kind);

// Throws only if it finds no scan at all, or a setting is malformed.
ScanSurvey survey_scan(const std::string& name, const Settings& settings);

}  // namespace hst
