// Rotation angles as files and people state them.
#pragma once

#include <string>
#include <vector>

namespace hst {

struct StatedAngles {
  std::vector<double> values;  // NaN where none was recorded.
  std::string unit;            // As written, and empty if none is.
  std::string origin;          // For messages.
  std::string guess;           // A warning, if the file could be read in another way.
};

// A list or a table, as people and spreadsheets save it. What is ambiguous is an Error.
StatedAngles read_angle_list(const std::string& file);

// Refuses angles that are not finite, do not turn, or whose unit cannot be told. A guess adds a warning.
std::vector<double> to_degrees(const StatedAngles& angles, std::vector<std::string>& warnings);

}  // namespace hst
