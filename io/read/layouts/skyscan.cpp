// The logs of Bruker's SkyScan scanners. That of a reconstruction repeats the scan's.
#include <algorithm>
#include <cmath>

#include "engine/plan/beam_path.hpp"
#include "engine/settings/parse.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/frame_table.hpp"
#include "io/read/layouts/scanner.hpp"

namespace hst {
namespace {

bool is_skyscan_log(const std::string& path) {
  try {
    const IniFile file(path);
    return contains(lower_case(file.value("System", "Scanner").text), "skyscan") ||
           std::ranges::any_of(std::array{"Object to Source (mm)", "Image Pixel Size (um)", "Rotation Step (deg)"},
                               [&](const char* key) { return !file.value("Acquisition", key).text.empty(); });
  } catch (const Error&) {
    return false;  // Any program may leave a log, of any size and content.
  }
}

// The parts of a stacked scan are named rod~00, rod~01 and so on.
void warn_of_other_parts(const IniFile& file, const std::string& prefix, ScannerFacts& facts) {
  const std::size_t tilde = prefix.rfind('~');
  const IniValue parts = file.value("Acquisition", "Number of connected scans");
  if (tilde == std::string::npos || parts.number().value_or(0) <= 1) return;
  const auto is_other_part = [&](const std::string& name) {
    return name.starts_with(prefix.substr(0, tilde + 1)) && !name.starts_with(prefix);
  };
  if (std::ranges::any_of(file_names_in(paths::folder_of(file.path())), is_other_part))
    facts.warnings.push_back(
        concat(parts.fact(), "; hst reconstructs the part ", prefix, " alone; --stitch joins those named"));
}

// The log notes it when the scanner has moved the frames back.
void warn_of_drift(const IniFile& file, const std::string& table_name, ScannerFacts& facts) {
  if (!paths::exists(table_name) || !file.value("Acquisition", "TS modified at").text.empty()) return;
  double most = 0;
  try {
    const FrameTable table(table_name, " \t,;");
    for (const std::size_t column : {1, 2}) {
      std::vector<double> shifts;
      for (const auto& row : table.column(column)) shifts.push_back(row.second);
      most = std::max(most, std::ranges::max(shifts) - std::ranges::min(shifts));
    }
  } catch (const Error& error) {
    return facts.warnings.push_back(
        concat("hst does not apply the scanner's drift, and cannot tell its size: ", error.what()));
  }
  if (most >= 1)
    facts.warnings.push_back(
        concat(table_name, " records a drift of ", rounded_text(most, 1),
               " unbinned pixels, which hst does not apply; --align shifts finds it in the frames"));
}

ScannerFacts read_skyscan(const IniFile& file, const Settings& settings) {
  const auto value = [&](std::string_view key) { return file.value("Acquisition", key); };
  const std::string folder = folder_prefix_of(file.path());
  std::string stem = paths::stem_of(file.path());
  // That log lies with the slices, often in a folder below the frames.
  const bool is_of_slices = lower_case(stem).ends_with("_rec");
  if (is_of_slices) stem.erase(stem.rfind('_'));
  const std::string prefix = value("Filename Prefix").text.empty() ? stem : value("Filename Prefix").text;
  const std::optional<double> axis_line = value("Optical Axis (line)").number();

  ScannerFacts facts{.naming = {.folders = {folder},
                                .prefixes = {prefix, stem},
                                .digits = std::lround(value("Filename Index Length").within(1, 20).value_or(0))},
                     .first_number = 0,
                     .projections = value("Number of Files"),
                     .rows = value("Number of Rows"),
                     .columns = value("Number of Columns"),
                     .white_level = value("Reference Intensity"),
                     .source_m = value("Object to Source (mm)").times(1e-3),
                     .detector_m = value("Camera to Source (mm)").times(1e-3),
                     // The camera's pixel times its binning is nominal, and off by about 1 %.
                     .pixel_um = value("Image Pixel Size (um)"),
                     .center_row = axis_line ? std::optional(*axis_line - 0.5) : std::nullopt,
                     .step_deg = value("Rotation Step (deg)")};
  if (is_of_slices) facts.naming.folders.push_back(folder + "../");
  if (const IniValue path = value("Scanning Trajectory"); !path.text.empty() && lower_case(path.text) != "round")
    facts.other_path = path.fact();
  if (const IniValue corrected = value("Flat Field Correction");
      lower_case(corrected.text) == "off" && settings.flats.empty() && settings.input == InputKind::counts)
    facts.warnings.push_back(corrected.fact() + ", so one white level does not fit all pixels; --flats names flats");
  if (!settings.stitch) warn_of_other_parts(file, prefix, facts);
  if (!settings.shifts && !aligns(settings, AxisParameter::shifts))
    warn_of_drift(file, concat(folder, prefix, "_TS.csv"), facts);
  return facts;
}

}  // namespace

const ScannerLayout skyscan_layout{"Bruker SkyScan", ".log", is_skyscan_log, read_skyscan};

}  // namespace hst
