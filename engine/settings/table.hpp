// The one list of settings. A row gives the flag, the config key, the stored provenance and the reference entry.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "engine/settings/option.hpp"
#include "hst/settings.hpp"

namespace hst {

// Empty text, like "auto" where that is the default, restores the default.
using Setting = Option<Settings>;

std::span<const Setting> settings_table();

// '_' may stand for '-'. An unknown name is a UsageError.
const Setting& find_setting(std::string_view name);

using SettingNames = std::initializer_list<std::string_view>;
bool is_given(const Settings& settings, std::string_view name);
void restore_defaults(Settings& settings, SettingNames names);
bool agree_in(const Settings& first, const Settings& second, SettingNames names);

// Refuses values that set() would refuse, for callers that fill the fields themselves, and settings that contradict
// each other.
void validate(const Settings& settings);

// Refuses a setting that is not at its default, and has no meaning in this scope.
void check_scope(const Settings& settings, Scope scope);

// The settings of one slice of their sweep. Of an option with several numbers, the value takes the first one's place.
Settings with_swept_value(Settings settings, double value);

std::string_view name_of(AxisParameter parameter);
// Of the option that it varies.
std::string_view name_of(const Sweep& sweep);
std::string_view name_of(Projector projector);
std::string_view name_of(MethodKind method);

inline bool takes_positive(MethodKind method) { return method == MethodKind::sirt || method == MethodKind::tv; }

}  // namespace hst
