// The .pca files of Waygate's phoenix scanners, once GE's.
#include "io/base/paths.hpp"
#include "io/read/layouts/scanner.hpp"

namespace hst {
namespace {

ScannerFacts read_phoenix(const IniFile& file, const Settings& settings) {
  const std::string folder = folder_prefix_of(file.path()), stem = paths::stem_of(file.path());
  const IniValue count = file.value("CT", "NumberImages"), sector = file.value("CT", "RotationSector");
  const IniValue free_ray = file.value("Image", "FreeRay"), level = file.value("CT", "Level");
  const double steps = count.number().value_or(0);

  ScannerFacts facts{.naming = {.folders = {folder}, .prefixes = {stem}, .digits = 5},
                     .projections = count,
                     .rows = file.value("Image", "DimY"),
                     .columns = file.value("Image", "DimX"),
                     .white_level = free_ray.number() > 0.0 || level.text.empty() ? free_ray : level,
                     .source_m = file.value("Geometry", "FOD").times(1e-3),
                     .detector_m = file.value("Geometry", "FDD").times(1e-3),
                     // The detector's own keys may leave out its binning.
                     .pixel_um = file.value("Geometry", "VoxelSizeX").times(1e3),
                     .step_deg = steps > 0 ? sector.times(1 / steps) : count,
                     .angle_tables = {concat(folder, stem, ".pcp")}};
  for (const char* section : {"Helixscan", "Trajectory"})
    if (file.value(section, "Active").number().value_or(0) != 0)
      facts.other_path = concat(file.path(), " has [", section, "] active");
  warn_of_stated_tilt(file.value("Geometry", "Tilt"), settings, facts);
  return facts;
}

}  // namespace

const ScannerLayout phoenix_layout{"Waygate phoenix", ".pca", nullptr, read_phoenix};

}  // namespace hst
