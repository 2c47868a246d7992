// The one list of settings. A row gives the flag, the config key, the stored provenance and the reference entry.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hst/settings.hpp"

namespace hst {

struct Setting {
  // Whether the setting changes the volume, or only where it goes and what it costs.
  enum class Affects { volume, run };

  std::string_view group, name;
  std::string_view values;  // How its value is written, such as "A:B[:STEP]". Empty for a switch: true or false.
  std::string_view help;
  void (*parse)(Settings&, std::string_view text, const Setting&);
  std::string (*print)(const Settings&, const Setting&);
  Affects affects = Affects::volume;

  bool is_switch() const { return values.empty(); }

  // Throws a UsageError that names the setting. Empty text, like "auto" where that is the default, restores the
  // default.
  void set(Settings& settings, std::string_view text) const;

  // Text that set() turns back into the same value. Empty if the choice is left to hst.
  std::string get(const Settings& settings) const { return print(settings, *this); }
};

std::span<const Setting> settings_table();

// '_' may stand for '-'. An unknown name is a UsageError.
const Setting& find_setting(std::string_view name);

// Refuses values that set() would refuse, for callers that fill the fields themselves, and settings that contradict
// each other.
void validate(const Settings& settings);

std::string_view name_of(AxisParameter parameter);
std::string_view name_of(Projector projector);

}  // namespace hst
