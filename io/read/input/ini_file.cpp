#include "io/read/input/ini_file.hpp"

#include <cmath>

#include "engine/settings/parse.hpp"
#include "hst/text.hpp"
#include "io/base/text_file.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

std::string plain_ini_name(std::string_view name) {
  constexpr char end_of_micro_sign = '\xb5';
  std::string plain;
  for (const char letter : lower_case(name))
    if (letter == end_of_micro_sign)
      plain += 'u';
    else if (is_digit(letter) || (letter >= 'a' && letter <= 'z'))
      plain += letter;
  return plain;
}

}  // namespace

std::optional<double> IniValue::number() const {
  const std::optional<double> value = number_in_field(text);
  return value && std::isfinite(*value * scale) ? std::optional(*value * scale) : std::nullopt;
}

std::optional<double> IniValue::within(double low, double high) const {
  const std::optional<double> value = number();
  return value >= low && value <= high ? value : std::nullopt;
}

std::string IniValue::fact() const {
  return text.empty() ? concat(file, " states no ", key) : concat(file, " has ", key, '=', excerpt_of(text, 80));
}

IniFile::IniFile(std::string path) : path_(std::move(path)) {
  const std::string text = read_text_file(path_, mib);
  std::string section;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = trimmed(take_line(rest));
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      section = plain_ini_name(line.substr(0, line.find(']')));
    } else if (equals != std::string_view::npos && !line.starts_with(';') && !line.starts_with('#')) {
      const std::string_view value = trimmed(line.substr(equals + 1));
      std::string& known = values_[{section, plain_ini_name(line.substr(0, equals))}];
      // Two values of one key give no number, and the message shows both.
      if (known != value && !value.empty()) known += concat(known.empty() ? "" : " and ", value);
    }
  }
}

IniValue IniFile::value(std::string_view section, std::string_view key) const {
  const auto found = values_.find({plain_ini_name(section), plain_ini_name(key)});
  return {path_, std::string(key), found == values_.end() ? "" : found->second};
}

}  // namespace hst
