// Nikon's .xtekct files.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/base/paths.hpp"
#include "io/read/layouts/scanner.hpp"
#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

// The name is one of Windows, and if it is absolute, of the scanner's own disk.
std::vector<std::string> nikon_frame_folders(const std::string& own, std::string name) {
  if (name.empty()) return {own};
  std::ranges::replace(name, '\\', '/');
  const bool is_absolute = name.starts_with('/') || contains(name, ":");
  return {concat(own, is_absolute ? paths::name_of(name) : name.substr(0, name.find_last_not_of('/') + 1), '/'), own};
}

// Those that move the picture by less than two pixels are usual, and do little harm.
void warn_of_nikon_alignment(const IniFile& file, const Settings& settings, ScannerFacts& facts) {
  const auto size_of = [](const IniValue& value) { return std::abs(value.number().value_or(0)); };
  const IniValue roll = file.value("XTekCT", "ObjectRoll"), offset = file.value("XTekCT", "DetectorOffsetY");
  const IniValue height = file.value("XTekCT", "DetectorPixelSizeY");
  const double width = size_of(file.value("XTekCT", "DetectorPixelSizeX"));
  if (size_of(roll) * std::numbers::pi / 180 * size_of(facts.rows) / 2 > 2 && settings.roll_deg == 0 &&
      std::ranges::count(settings.align, AxisParameter::roll) == 0)
    facts.warnings.push_back(roll.fact() + ", which hst does not apply; --align center,roll finds the roll");
  if (width > 0 && size_of(offset) > 2 * width && !settings.center_row)
    facts.warnings.push_back(offset.fact() + ", which hst does not apply; --center-row gives the central ray's row");
  if (width > 0 && height.number() && std::abs(size_of(height) / width - 1) > 0.01)
    facts.warnings.push_back(concat(height.fact(), " beside a width of ", width, ", but hst takes pixels as square"));
  warn_of_stated_tilt(file.value("XTekCT", "ObjectTilt"), settings, facts);
}

ScannerFacts read_nikon(const IniFile& file, const Settings& settings) {
  const auto value = [&](std::string_view key) { return file.value("XTekCT", key); };
  const IniValue units = value("Units");
  const std::optional<double> unit_um = micrometres_in(units.text.empty() ? "mm" : units.text);
  const auto length_um = [&](std::string_view key) { return unit_um ? value(key).times(*unit_um) : units; };
  const std::string folder = folder_prefix_of(file.path()), stem = paths::stem_of(file.path());
  const std::string separator = value("InputSeparator").text;

  ScannerFacts facts{.naming = {.folders = nikon_frame_folders(folder, value("InputFolderName").text),
                                .prefixes = {value("InputName").text, value("Name").text, stem},
                                .separator = separator.empty() ? "_" : separator,
                                .digits = std::lround(value("InputDigits").within(1, 20).value_or(4))},
                     .projections = value("Projections"),
                     .rows = value("DetectorPixelsY"),
                     .columns = value("DetectorPixelsX"),
                     .white_level = value("WhiteLevel"),
                     .source_m = length_um("SrcToObject").times(1e-6),
                     .detector_m = length_um("SrcToDetector").times(1e-6),
                     .pixel_um = length_um("DetectorPixelSizeX"),
                     .pixel_is_at_detector = true,
                     .likely_reversed = true,
                     .first_angle_deg = value("InitialAngle"),
                     .step_deg = value("AngularStep")};
  for (const std::string& prefix : facts.naming.prefixes)
    for (const char* ending : {"_ctdata.txt", ".ang"})
      if (!prefix.empty()) facts.angle_tables.push_back(concat(folder, prefix, ending));
  facts.angle_tables.push_back(folder + "_ctdata.txt");
  warn_of_nikon_alignment(file, settings, facts);
  return facts;
}

}  // namespace

const ScannerLayout nikon_layout{"Nikon", ".xtekct", nullptr, read_nikon};

}  // namespace hst
