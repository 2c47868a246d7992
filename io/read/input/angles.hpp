// Rotation angles as files and people state them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hst {

struct StatedAngles {
  std::vector<double> values;  // NaN where none was recorded.
  std::string unit;            // As written, and empty if none is.
  std::string origin;          // For messages.
  std::string guess;           // A warning, if the file could be read in another way.
};

// A list, a table or a log, as people, spreadsheets and instruments save it. What is ambiguous is an Error.
StatedAngles read_angle_list(const std::string& file);

// Empty unless several lines have a label such as "angle:".
std::optional<StatedAngles> read_angle_log(std::string_view text, const std::string& origin);

// The word for degrees or radians in the text, if there is one.
std::string angle_unit_in(std::string_view text);

// Refuses angles that are not finite, do not turn, or whose unit cannot be told. A guess adds a warning.
std::vector<double> to_degrees(const StatedAngles& angles, std::vector<std::string>& warnings);

}  // namespace hst
