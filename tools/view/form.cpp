#include "tools/view/form.hpp"

#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "io/base/config.hpp"
#include "io/jobs/file_job.hpp"
#include "io/jobs/option_files.hpp"

namespace hst::view {
namespace {

bool has_control(const Setting& setting) {
  const auto is_among = [&](std::string_view names) { return std::ranges::count(split(names, '|'), setting.name) > 0; };
  if (setting.scope == Scope::files) return is_among("skip-missing|compress|zarr-version|overwrite|resume");
  return setting.group != "Machine" && !is_among("sweep|stitch|stitch-offsets|product");
}

std::string for_shell(const std::string& word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : to_text(letter);
  return quoted + '\'';
}

std::string command_text(const std::string& scan, const Settings& settings) {
  std::string text = "hst-recon " + for_shell(scan.starts_with('-') ? "./" + scan : scan);
  for (const Setting& setting : settings_table()) {
    const std::string value = setting.get(settings);
    if (value == setting.get({})) continue;
    text += concat(" --", setting.name);
    if (!setting.is_switch()) text += (value.starts_with('-') ? '=' : ' ') + for_shell(value);
  }
  return text;
}

std::string changed_lines(const Settings& settings) {
  const std::string all = config_text(settings), defaults = config_text({});
  const std::vector<std::string_view> usual = split(defaults, '\n');
  std::string text;
  for (const std::string_view line : split(all, '\n'))
    if (std::ranges::count(usual, line) == 0) text += concat(line, '\n');
  return text;
}

}  // namespace

Form::Form(std::string scan, Settings given)
    : scan_(std::move(scan)), given_(std::move(given)), with_files_read_(with_option_files_read(given_)) {}

Json Form::controls() const {
  Json rows = Json::array();
  for (const Setting& setting : settings_table())
    if (has_control(setting))
      rows.push_back({{"name", setting.name},
                      {"group", setting.group},
                      {"values", setting.values},
                      {"help", setting.help},
                      {"preset", setting.get({})},
                      {"text", setting.get(given_)}});
  return rows;
}

Settings Form::as_named(const Json& values) const {
  Settings settings = given_;
  for (const auto& [name, value] : values.get<std::map<std::string, std::string>>()) {
    const Setting& setting = find_setting(name);
    if (!has_control(setting))
      throw UsageError(concat("--", setting.name, " can be given only when hst-view is started"));
    setting.set(settings, trimmed(value));
  }
  const auto check_file = [](const char* name, const auto& now, const auto& at_start) {
    if (now && !now->file.empty() && !(at_start && at_start->file == now->file))
      throw UsageError(concat("--", name, ": expected numbers; a file can be named only when hst-view is started"));
  };
  check_file("shifts", settings.shifts, given_.shifts);
  check_file("distortion", settings.distortion, given_.distortion);
  return settings;
}

Settings Form::settings_for(const Json& values) const {
  Settings settings = as_named(values);
  if (settings.shifts && !settings.shifts->file.empty()) settings.shifts = with_files_read_.shifts;
  if (settings.distortion && !settings.distortion->file.empty()) settings.distortion = with_files_read_.distortion;
  return settings;
}

Json Form::commands_for(const Json& values, Index slice) const {
  const Settings whole = as_named(values);
  Settings one = whole;
  restore_defaults(one,
                   {"region", "dtype", "range", "compress", "zarr-version", "parts", "preview", "report", "resume"});
  one.slices = {slice, slice + 1};
  one.output = concat(stem_of_scan(scan_), "_slice", slice, ".h5");
  return {{"volume", command_text(scan_, whole)},
          {"slice", command_text(scan_, one)},
          {"config", changed_lines(whole)},
          {"output", output_name(scan_, whole)}};
}

std::string control_named_in(const std::string& message) {
  for (std::size_t at = 0; (at = message.find("--", at)) != std::string::npos;) {
    at += 2;
    std::string name = message.substr(at, message.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at) - at);
    if (const Setting* setting = option_named(settings_table(), name); setting != nullptr && has_control(*setting))
      return name;
  }
  return "";
}

}  // namespace hst::view
