// A row of a table of options. It gives the flag, the name in a config file, in C and in Python, and the help.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "hst/error.hpp"

namespace hst {

// Whether a setting changes the volume, or only where it goes and what it costs.
enum class Affects { volume, run };

// Where a setting has a meaning. Each has those before it too.
enum class Scope { files, whole_scans, live };

template <class Target>
struct Option {
  std::string_view group, name;
  std::string_view values;  // How its value is written, such as "A:B[:STEP]". Empty for a switch: true or false.
  std::string_view help;
  void (*parse)(Target&, std::string_view text, const Option&);
  std::string (*print)(const Target&, const Option&) = nullptr;  // Only for those that are stored.
  Affects affects = Affects::volume;
  Scope scope = Scope::live;

  bool is_switch() const { return values.empty(); }

  // Throws a UsageError that names the option.
  void set(Target& target, std::string_view text) const {
    try {
      parse(target, text, *this);
    } catch (const UsageError& error) {
      throw UsageError(concat("--", name, ": ", error.what()));
    }
  }

  // Text that set() turns back into the same value. Empty if the choice is left to hst.
  std::string get(const Target& target) const { return print(target, *this); }
};

// '_' may stand for '-'. Null if there is none.
template <class Target>
const Option<Target>* option_named(std::span<const Option<Target>> table, std::string_view name) {
  std::string dashed(name);
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  const auto found =
      std::find_if(table.begin(), table.end(), [&](const auto& option) { return option.name == dashed; });
  return found == table.end() ? nullptr : &*found;
}

}  // namespace hst
