#include "io/base/json_text.hpp"

#include <nlohmann/json.hpp>

#include "engine/settings/table.hpp"
#include "hst/reconstruct.hpp"

namespace hst {
namespace {

Json offsets_json(const std::vector<StitchOffset>& offsets) {
  Json list = Json::array();
  for (const StitchOffset& one : offsets) {
    list.push_back({{"slice", one.slice}, {"row", one.row}, {"column", one.column}, {"gain", one.gain}});
    if (one.center) list.back()["center"] = *one.center;
  }
  return list;
}

}  // namespace

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<Index> dimensions_of(const VolumeInfo& volume) {
  std::vector<Index> sizes{volume.slices_a_volume(), volume.shape.rows, volume.shape.columns};
  if (volume.series) sizes.insert(sizes.begin(), volume.volumes());
  return sizes;
}

Json shifts_json(const std::vector<Shift>& shifts) {
  Json list = Json::array();
  for (const Shift& shift : shifts) list.push_back({shift.column, shift.row});
  return list;
}

Json series_json(const TimeAxis& series) {
  Json json{{"angles", series.angles_deg}};
  if (!series.times_s.empty()) json["times"] = series.times_s;
  return json;
}

Json axis_json(const RowAxis& axis) { return {{"name", axis.name}, {"units", axis.units}, {"values", axis.values}}; }

std::string report_text(const Report& report, const std::string& scan, const std::string& output) {
  constexpr int format_version = 1;
  const VolumeInfo& volume = report.volume;
  Json json;
  json["format_version"] = format_version;
  json["version"] = version();
  json["scan"] = scan;
  json["output"] = output;
  json["device"] = report.device;
  json["device_name"] = report.device_name;
  json["ranks"] = report.ranks;
  json["projector"] = name_of(report.projector);
  json["center"] = report.center;
  json["tilt"] = report.tilt_deg;
  json["roll"] = report.roll_deg;
  if (report.source_distance_m) json["source_distance"] = *report.source_distance_m;
  if (report.source_distance_m || report.reversed) json["rotation"] = report.reversed ? "reverse" : "forward";
  if (report.pitch != 0) json["pitch"] = report.pitch;
  json["units"] = volume.units;
  json["shape"] = dimensions_of(volume);
  json["dtype"] = name_of(volume.type);
  if (volume.voxel_size_um) json["voxel_size_um"] = *volume.voxel_size_um;
  if (volume.scale) {
    json["scaling_factor"] = volume.scale->factor;
    json["offset"] = volume.scale->offset;
  }
  if (volume.tolerance) json["tolerance"] = *volume.tolerance;
  if (volume.series) json["series"] = series_json(*volume.series);
  if (volume.slice_axis) json["slice_axis"] = axis_json(*volume.slice_axis);
  if (!volume.sweep.empty()) json["sweep"] = volume.sweep;
  if (!report.scores.empty()) json["scores"] = report.scores;
  if (report.best) json["best"] = *report.best;
  if (!report.residuals.empty()) json["residuals"] = report.residuals;
  if (report.strength) json["strength"] = *report.strength;
  if (const auto& settings = volume.settings) {
    if (const auto& found = settings->hardening) json["hardening"] = {found->square, found->cube};
    if (!settings->stitch_offsets.empty()) json["stitch_offsets"] = offsets_json(settings->stitch_offsets);
  }
  if (!report.shifts.empty()) json["shifts"] = shifts_json(report.shifts);
  json["warnings"] = report.warnings;
  json["seconds"] = Json::object();
  for (const auto& [stage, seconds] : report.seconds) json["seconds"][stage] = std::round(seconds * 1e6) / 1e6;
  return json_text(json, 2) + '\n';
}

}  // namespace hst
