#include "io/base/json_text.hpp"

#include <nlohmann/json.hpp>

#include "engine/settings/table.hpp"
#include "hst/reconstruct.hpp"

namespace hst {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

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
  json["shape"] = {volume.shape.planes, volume.shape.rows, volume.shape.columns};
  json["dtype"] = name_of(volume.type);
  if (volume.voxel_size_um) json["voxel_size_um"] = *volume.voxel_size_um;
  if (volume.scale) {
    json["scaling_factor"] = volume.scale->factor;
    json["offset"] = volume.scale->offset;
  }
  if (!volume.sweep.empty()) {
    json["sweep"] = volume.sweep;
    json["scores"] = report.scores;
  }
  if (report.best) json["best"] = *report.best;
  if (!report.residuals.empty()) json["residuals"] = report.residuals;
  if (report.strength) json["strength"] = *report.strength;
  json["warnings"] = report.warnings;
  json["seconds"] = Json::object();
  for (const auto& [stage, seconds] : report.seconds) json["seconds"][stage] = std::round(seconds * 1e6) / 1e6;
  return json_text(json, 2) + '\n';
}

}  // namespace hst
