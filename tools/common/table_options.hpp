// Flags from the rows of a table.
#pragma once

#include "engine/settings/table.hpp"
#include "tools/common/command_line.hpp"

namespace hst {

template <class Target>
std::string flag_names(const Option<Target>& option) {
  return concat(option.name == "output" ? "-o," : "", "--", option.name);
}

template <class Target>
std::string default_of(const Option<Target>& option) {
  return option.is_switch() || option.print == nullptr ? "" : option.get(Target{});
}

// Under the line's present heading. The row and the target must outlive the parsing.
template <class Target>
void add_option(CommandLine& line, const Option<Target>& option, Target& target, bool is_required = false) {
  const CommandLine::Handler set = [&option, &target](const std::string& text) { option.set(target, text); };
  const std::string preset = default_of(option),
                    help = concat(option.help, preset.empty() ? "" : " Default: " + preset + '.');
  if (option.is_switch())
    line.flag(flag_names(option), help, set);
  else if (is_required)
    line.required(flag_names(option), option.values, help, set);
  else
    line.option(flag_names(option), option.values, help, set);
}

// Each under its own heading.
template <class Target>
void add_options(CommandLine& line, std::span<const Option<Target>> table, Target& target,
                 std::string_view required = "") {
  for (const Option<Target>& option : table) {
    line.group(option.group);
    add_option(line, option, target, option.name == required);
  }
}

}  // namespace hst
