#include "io/write/record/record.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "engine/settings/table.hpp"
#include "engine/settings/values.hpp"
#include "hst/reconstruct.hpp"
#include "io/base/file.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"

namespace hst {
namespace {

// FNV-1a, which unlike std::hash is the same in every build.
struct Digest {
  std::uint64_t value = 0xcbf29ce484222325U;

  void add(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) value = (value ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3U;
  }
};

// Changes when an input does, but not when it is moved: every file's size and time, and samples of the first few.
std::string fingerprint(const OutputRequest& request) {
  constexpr Index sampled_files = 4, samples = 8, sample_size = 4 * kib;
  Digest digest;
  const std::size_t entry = request.scan.find("::");
  if (entry != std::string::npos) digest.add(paths::bytes_of_text(request.scan.substr(entry)));
  Index sampled = 0;
  for (const std::string& input : request.inputs) {
    const auto status = paths::status_of(input);
    if (!status || status->kind != paths::Status::Kind::file) continue;
    digest.add(paths::bytes_of_text(concat(status->bytes, ' ', status->modified_ns, ' ')));
    if (++sampled > sampled_files) continue;
    const File file(input, File::Mode::read);
    std::vector<std::byte> sample(std::min(sample_size, status->bytes));
    for (Index i = 0; i < samples; ++i) {
      file.read_at((status->bytes - std::ssize(sample)) / (samples - 1) * i, sample);
      digest.add(sample);
    }
  }
  return to_text(digest.value);
}

template <class T>
std::string digest_of(const std::vector<T>& values) {
  Digest digest;
  for (const T value : values) {
    const T plain = value + 0;  // Not -0.
    digest.add(std::as_bytes(std::span(&plain, 1)));
  }
  return to_text(digest.value);
}

Json parsed_record(const std::string& record) { return Json::parse(record, nullptr, false); }

Json member(const Json& object, std::string_view key) {
  const auto found = object.find(std::string(key));
  return found == object.end() ? Json() : *found;
}

std::string words_for(const Json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : value.is_null() ? "" : json_text(value);
  return text.empty() ? "(not set)" : text;
}

// What hst did before it had these settings. For any other new one, the default does that.
constexpr std::pair<std::string_view, std::string_view> before_they_existed[] = {{"repair", "off"},
                                                                                 {"normalize", "none"}};

// Among the settings, it stands for the record's own list.
constexpr std::string_view listed_shifts = "(listed)";

std::string shifts_text(const Json& list) {
  Shifts shifts;
  for (const Json& pair : list)
    if (pair.is_array() && pair.size() == 2 && pair[0].is_number() && pair[1].is_number())
      shifts.values.push_back({pair[0].get<double>(), pair[1].get<double>()});
  return to_text(shifts);
}

std::string stored_value(const Json& record, const Setting& setting) {
  if (const Json value = member(member(record, "settings"), setting.name); value.is_string())
    return setting.name == "shifts" && value == Json(listed_shifts) ? shifts_text(member(record, "shifts"))
                                                                    : value.get<std::string>();
  for (const auto& [name, value] : before_they_existed)
    if (name == setting.name) return std::string(value);
  return setting.get({});
}

// Release 0.1.0 had no repairs, and did not record what was asked.
bool is_of_first_release(const Json& record) { return member(member(record, "settings"), "repair").is_null(); }

// Such a record cannot show that the call is the same, so only what the call leaves open is taken from it.
Settings settled_by_first_release(const Json& record, Settings settings) {
  const auto take = [&](const Setting& setting) { setting.set(settings, stored_value(record, setting)); };
  for (const char* name : {"center", "half-acquisition", "range", "repair", "normalize"})
    if (const Setting& setting = find_setting(name); setting.get(settings) == setting.get({})) take(setting);
  for (const AxisParameter parameter : std::exchange(settings.align, {})) take(find_setting(name_of(parameter)));
  return settings;
}

Settings settled_for_same_call(const Json& record, const Settings& asked) {
  const Json asked_then = member(record, "asked");
  if (!asked_then.is_object()) return asked;
  Settings settled = asked;
  for (const Setting& setting : settings_table()) {
    if (setting.affects != Affects::volume) continue;
    const std::string value = stored_value(record, setting);
    const Json given = member(asked_then, setting.name);
    if (Json(setting.get(asked)) != (given.is_null() ? Json(value) : given)) return asked;
    setting.set(settled, value);
  }
  return settled;
}

bool has_unknown_setting(const Json& then, const Json& today) {
  const Json old_settings = member(then, "settings"), known = member(today, "settings");
  const auto items = old_settings.items();
  return std::any_of(items.begin(), items.end(), [&](const auto& item) { return !known.contains(item.key()); });
}

// A long list is only counted.
std::string change_text(std::string_view name, const std::string& then, const std::string& now) {
  const auto words = [](const std::string& value) {
    const Index items = std::ranges::count(value, ',') + 1;
    return items > 4 && value.size() > 100 ? concat("(a list of ", items, ')') : words_for(value);
  };
  return words(then) == words(now) ? concat("other --", name)
                                   : concat("--", name, ' ', words(then), ", not ", words(now));
}

// All that a reader needs to reconstruct cleaned projections.
Json projections_json(const ScanInfo& scan) {
  Json json{{"input", "attenuation"}, {"angles", scan.angles_deg}};
  if (!scan.times_s.empty()) json["times"] = scan.times_s;
  if (scan.row_axis) json["row_axis"] = axis_json(*scan.row_axis);
  for (const auto& [key, value] : {std::pair{"pixel_size_um", scan.pixel_size_um},
                                   {"energy_kev", scan.energy_kev},
                                   {"distance_m", scan.distance_m},
                                   {"source_distance_m", scan.source_distance_m},
                                   {"center_row", scan.center_row},
                                   {"pitch", scan.pitch}})
    if (value) json[key] = *value;
  if (scan.distance_is_effective) json["distance_is_effective"] = true;
  return json;
}

}  // namespace

Settings settings_to_store(const VolumeInfo& volume) {
  Settings settings = volume.settings.value();
  settings.overwrite = settings.resume = false;
  return settings;
}

std::string swept_name(const VolumeInfo& volume) {
  return std::string(volume.settings && volume.settings->sweep ? name_of(*volume.settings->sweep) : "");
}

std::string make_record(const VolumeInfo& volume, const OutputRequest& request) {
  Json record;
  record["program"] = "hst";
  record["version"] = version();
  record["format_version"] = output_format_version;
  record["shape"] = dimensions_of(volume);
  record["dtype"] = name_of(volume.type);
  record["first_slice"] = volume.slice_numbers.first;
  record["slice_step"] = volume.slice_numbers.step;
  record["units"] = volume.units;
  if (volume.voxel_size_um) record["voxel_size_um"] = *volume.voxel_size_um;
  if (volume.scale) {
    record["scaling_factor"] = volume.scale->factor;
    record["offset"] = volume.scale->offset;
  }
  if (volume.tolerance) record["tolerance"] = *volume.tolerance;
  if (!volume.sweep.empty()) record["sweep"] = volume.sweep;
  if (volume.series) record["series"] = series_json(*volume.series);
  if (volume.slice_axis) record["slice_axis"] = axis_json(*volume.slice_axis);
  if (volume.scan) record["projections"] = projections_json(*volume.scan);
  if (volume.settings) {
    record["scan"] = request.scan;
    record["fingerprint"] = fingerprint(request);
    record["angles_digest"] = digest_of(request.angles_deg);
    record["bad_pixels_digest"] = digest_of(request.bad_pixels);
    const Settings settings = settings_to_store(volume);
    Json asked = Json::object();
    for (const Setting& setting : settings_table()) {
      const std::string name(setting.name), value = setting.get(settings);
      record["settings"][name] = value;
      if (request.asked && setting.affects == Affects::volume && setting.get(*request.asked) != value)
        asked[name] = setting.get(*request.asked);
    }
    if (request.asked) record["asked"] = asked;
    if (settings.shifts && !settings.shifts->values.empty()) {
      record["settings"]["shifts"] = listed_shifts;
      record["shifts"] = shifts_json(settings.shifts->values);
    }
  }
  return json_text(record);
}

std::string brief_record(const std::string& record) {
  if (std::ssize(record) <= 8 * kib) return record;
  Json brief = Json::parse(record);
  for (const char* key : {"series", "slice_axis", "projections", "shifts", "sweep", "asked"}) brief.erase(key);
  return json_text(brief);
}

bool is_of_series(const std::string& record) { return member(parsed_record(record), "shape").size() == 4; }

std::string version_in(const std::string& record) { return words_for(member(parsed_record(record), "version")); }

bool is_of_earlier_version(const std::string& record) {
  return version_in(record) != version() || is_of_first_release(parsed_record(record));
}

bool has_same_files(const std::string& record, const OutputRequest& request) {
  return member(parsed_record(record), "fingerprint") == Json(fingerprint(request));
}

bool has_same_scan_name(const std::string& record, const OutputRequest& request) {
  return member(parsed_record(record), "scan") == Json(request.scan);
}

Settings settled_as_in(const std::string& record, const Settings& asked) {
  const Json then = parsed_record(record);
  try {
    Settings settled =
        is_of_first_release(then) ? settled_by_first_release(then, asked) : settled_for_same_call(then, asked);
    validate(settled);
    return settled;
  } catch (const UsageError&) {
    return asked;  // The values do not go together, so it was another call.
  }
}

std::optional<std::string> difference_between(const std::string& earlier, const std::string& now) {
  const Json then = parsed_record(earlier), today = Json::parse(now);
  if (!then.is_object() || !then.contains("settings")) return "by another program than hst-recon";
  const auto differs = [&](std::string_view key) { return member(then, key) != member(today, key); };
  if (differs("format_version") || has_unknown_setting(then, today))
    return concat("by a later version of hst (", words_for(member(then, "version")), ")");

  const std::string other_scan =
      concat("from another scan (", words_for(member(then, "scan")), "), or an input file has changed since");
  // Another scan brings another centre with it, and other flats another fingerprint, so both are named.
  const bool same_inputs = !differs("fingerprint");
  std::string changes;
  for (const Setting& setting : settings_table()) {
    const std::string old_value = stored_value(then, setting), new_value = stored_value(today, setting);
    if (setting.affects == Affects::volume && old_value != new_value)
      changes += concat(changes.empty() ? "with" : ", and", ' ', change_text(setting.name, old_value, new_value));
  }
  if (!same_inputs) return changes.empty() ? other_scan : concat(other_scan, ", and ", changes);
  if (then.contains("angles_digest") && differs("angles_digest"))
    changes += changes.empty() ? "with other angles" : ", and other angles";
  if (!changes.empty()) return changes;
  if (then.contains("bad_pixels_digest") && differs("bad_pixels_digest")) return "with other bad pixels";
  for (const char* key : {"shape", "dtype", "first_slice", "slice_step", "units", "scaling_factor", "offset"})
    if (differs(key))
      return concat("with the ", key, ' ', words_for(member(then, key)), ", not ", words_for(member(today, key)));
  return std::nullopt;
}

}  // namespace hst
