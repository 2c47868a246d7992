// JSON text. Bytes that are not UTF-8, as in some file names, become U+FFFD.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "hst/report.hpp"

namespace hst {

using Json = nlohmann::ordered_json;

// In ASCII alone; on one line unless `indent` is given.
std::string json_text(const Json& value, int indent = -1);

// In quotes, and in UTF-8.
std::string json_string(std::string_view text);

// What --report writes.
std::string report_text(const Report& report, const std::string& scan, const std::string& output);

}  // namespace hst
