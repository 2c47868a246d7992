#include "tools/info/volume_description.hpp"

#include <nlohmann/json.hpp>

#include "engine/settings/table.hpp"
#include "io/base/json_text.hpp"
#include "io/picture/captions.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

// Those that shaped the values, and are not at their defaults.
std::string options_in(const Json& record) {
  std::string text;
  for (const Setting& setting : settings_table()) {
    const Json value = record.value(Json::json_pointer(concat("/settings/", setting.name)), Json());
    if (setting.affects != Affects::volume || !value.is_string() || value == setting.get({})) continue;
    text +=
        concat(text.empty() ? "--" : " --", setting.name, setting.is_switch() ? "" : ' ' + value.get<std::string>());
  }
  return text;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> volume_lines(const VolumeFile& file) {
  const VolumeInfo& volume = file.volume;
  const Json record = Json::parse(file.record);
  std::vector<std::pair<std::string, std::string>> lines{{"layout", concat(volume.series          ? "a time series"
                                                                           : volume.sweep.empty() ? "a volume"
                                                                                                  : "a sweep",
                                                                           " made by hst ", version_in(file.record))},
                                                         {"shape", shape_text(volume)},
                                                         {"type", to_text(name_of(volume.type))}};
  const auto add = [&](bool applies, const char* label, const auto& make) {
    if (applies) lines.emplace_back(label, make());
  };
  const Steps& slices = volume.slice_numbers;
  add(!volume.units.empty(), "units", [&] { return volume.units; });
  add(volume.scale.has_value(), "values",
      [&] { return concat(volume.scale->offset, " + stored x ", volume.scale->factor); });
  add(true, "voxel size",
      [&] { return volume.voxel_size_um ? concat(static_cast<float>(*volume.voxel_size_um), " um") : "unknown"; });
  add(slices.first != 0 || slices.step != 1, "slices",
      [&] { return concat(slices.first, " to ", slices.last(), ", in steps of ", slices.step); });
  add(true, "compression", [&] {
    return !volume.tolerance ? "none" : *volume.tolerance > 0 ? concat("within ", *volume.tolerance) : "lossless";
  });
  add(record.contains("scan") && record["scan"].is_string(), "scan", [&] { return record["scan"].get<std::string>(); });
  add(record.contains("settings"), "options", [&] { return options_in(record); });
  return lines;
}

}  // namespace hst
