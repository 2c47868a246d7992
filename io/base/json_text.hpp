// JSON text. Bytes that are not UTF-8, as in some file names, become U+FFFD.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "hst/report.hpp"

namespace hst {

using Json = nlohmann::ordered_json;

// In ASCII alone; on one line unless `indent` is given.
std::string json_text(const Json& value, int indent = -1);

// In quotes, and in UTF-8.
std::string json_string(std::string_view text);

// [slice, row, column], after the time of a series.
std::vector<Index> dimensions_of(const VolumeInfo& volume);

// What the report and the record have in common.
Json shifts_json(const std::vector<Shift>& shifts);
Json series_json(const TimeAxis& series);
Json axis_json(const RowAxis& axis);

// What --report writes.
std::string report_text(const Report& report, const std::string& scan, const std::string& output);

}  // namespace hst
