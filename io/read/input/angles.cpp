#include "io/read/input/angles.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/read/input/names.hpp"

namespace hst {

std::vector<double> to_degrees(const StatedAngles& angles, std::vector<std::string>& warnings) {
  std::vector<double> values = angles.values;
  const std::string subject = "the angles in " + angles.origin;
  const std::string remedy = "; give them in degrees with --angles FROM:TO or --angles FILE";
  // Past this, a double has too few digits left for the angle within its turn.
  const auto is_bad = [](double value) { return !(std::abs(value) < 1e12); };
  if (const auto bad = std::ranges::find_if(values, is_bad); bad != values.end())
    throw Error(concat(std::ranges::count_if(values, is_bad), " of ", subject,
                       " are missing or not finite, the first at projection ", bad - values.begin(), remedy));
  if (values.empty()) return values;
  if (!angles.guess.empty()) warnings.push_back(angles.guess);
  const auto [lowest, highest] = std::ranges::minmax(values);
  const double span = highest - lowest;
  if (span == 0 && values.size() > 1) throw Error(concat(subject, " are all ", lowest, remedy));

  const std::string unit = lower_case(angles.unit);
  const bool says_degrees = unit.starts_with("deg") || unit == "\u00b0";
  bool in_radians = unit.starts_with("rad");
  // A half turn to two turns in radians is a useless scan in degrees, and radians are never all whole numbers.
  constexpr double short_half_turn = 2.5, long_double_turn = 13;
  const bool all_whole = std::ranges::all_of(values, [](double value) { return value == std::round(value); });
  if (!in_radians && span > 0 && span < long_double_turn && !all_whole) {
    const std::string spanning = concat(subject, " span only ", rounded_text(span, 3));
    if (says_degrees)
      warnings.push_back(spanning + " degrees, as their units say. If they are radians, use --angles");
    else if (span < short_half_turn)
      throw Error(spanning + " and have no units, so they may be degrees or radians" + remedy);
    else
      warnings.push_back(spanning + " and have no units, so they are taken as radians");
    in_radians = !says_degrees;
  } else if (in_radians && span > 25 * std::numbers::pi) {
    warnings.push_back(concat(subject, " span ", rounded_text(span, 1),
                              " radians, as their units say. If they are degrees, use --angles"));
  } else if (!in_radians && !says_degrees && !unit.empty() && unit != "undefined") {
    warnings.push_back(concat(subject, " have the unknown units '", angles.unit, "', and are taken as degrees"));
  }
  if (in_radians)
    for (double& value : values) value *= 180 / std::numbers::pi;
  return values;
}

}  // namespace hst
