#include "io/base/config.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "hst/error.hpp"
#include "io/base/json_text.hpp"
#include "io/base/text_file.hpp"

namespace hst {
namespace {

constexpr std::string_view quoting_advice = R"(put text and ranges in straight quotes, as in slices = "10:20")";

std::string text_of(const toml::node& value, char separator) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* number = value.as_integer()) return to_text(number->get());
  if (const auto* number = value.as_floating_point()) return to_text(number->get());
  if (const auto* truth = value.as_boolean()) return truth->get() ? "true" : "false";
  const toml::array* list = value.as_array();
  if (list == nullptr)
    throw UsageError(concat("TOML takes this value for a date, a time or a table; ", quoting_advice));
  std::string text;
  for (const toml::node& item : *list) {
    if (&item != &list->front()) text += separator;
    text += text_of(item, ':');
  }
  return text;
}

struct ConfigReader {
  const std::string& path;
  Settings& settings;
  const std::map<std::string, bool*>& switches;
  std::set<std::string> seen;

  void read(const toml::table& table) {
    for (const auto& [key, value] : table) {
      // Headings only group the keys.
      if (const toml::table* group = value.as_table(); group != nullptr && !group->is_inline()) {
        read(*group);
        continue;
      }
      try {
        set(std::string(key.str()), value);
      } catch (const UsageError& error) {
        throw UsageError(concat(path, ", line ", value.source().begin.line, ": ", error.what()));
      }
    }
  }

  void set(std::string name, const toml::node& value) {
    std::replace(name.begin(), name.end(), '_', '-');
    name.erase(0, name.find_first_not_of('-'));
    if (!seen.insert(name).second) throw UsageError(concat(name, " is set twice; remove one"));
    if (const auto found = switches.find(name); found != switches.end()) {
      *found->second = parse_boolean(text_of(value, ','));
      return;
    }
    const Setting& setting = find_setting(name);
    const bool takes_list = setting.values.find(',') != std::string_view::npos;
    setting.set(settings, text_of(value, takes_list ? ',' : ':'));
  }
};

// Whether TOML reads the text, without quotes, as a number that prints as the same text.
bool is_plain_number(const std::string& text) {
  try {
    const double value = parse_number(text);
    return (text == to_text(value) && text != "-0") ||
           (std::abs(value) < 0x1p53 && text == to_text(static_cast<Index>(value)));
  } catch (const UsageError&) {
    return false;
  }
}

// TOML has JSON's escapes, and one more character that needs one.
std::string toml_string(const std::string& text) {
  std::string escaped;
  for (const char letter : json_string(text)) escaped += letter == '\x7f' ? "\\u007f" : to_text(letter);
  return escaped;
}

}  // namespace

void apply_config(const std::string& path, Settings& settings, const std::map<std::string, bool*>& switches) {
  // Stored settings may list a shift for each of a million projections.
  const std::string text = read_text_file(path, 64 * mib);
  try {
    ConfigReader{path, settings, switches, {}}.read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw UsageError(concat(path, ", line ", error.source().begin.line, ": not TOML (", error.description(),
                            "); write one name = value a line, and ", quoting_advice));
  }
}

std::string config_text(const Settings& settings) {
  std::string text;
  for (const Setting& setting : settings_table()) {
    const std::string value = setting.get(settings);
    text +=
        concat(setting.name, " = ", setting.is_switch() || is_plain_number(value) ? value : toml_string(value), '\n');
  }
  return text;
}

}  // namespace hst
