// Settings as TOML.
#pragma once

#include <map>
#include <string>

#include "hst/settings.hpp"

namespace hst {

// Sets what the file names, and leaves the rest. `switches` are further keys, which take true or false.
// A wrong key or value is a UsageError that names the file and the line.
void apply_config(const std::string& path, Settings& settings, const std::map<std::string, bool*>& switches = {});

// Every setting, as apply_config() reads it.
std::string config_text(const Settings& settings);

}  // namespace hst
