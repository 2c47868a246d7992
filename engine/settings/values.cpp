#include "engine/settings/values.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "hst/error.hpp"
#include "hst/source.hpp"

namespace hst {
namespace {

double parse_within(std::string_view text, double limit, std::string_view what) {
  const double value = parse_number(text);
  if (std::abs(value) >= limit)
    throw UsageError(concat(what, " must be above ", -limit, " and below ", limit, ", not ", value));
  return value;
}

// The allowance keeps the end in when the step is not exact in binary, as with 0:0.3:0.1.
double sweep_count(const Sweep& sweep) { return std::floor((sweep.to - sweep.from) / sweep.step + 1e-6) + 1; }

}  // namespace

double parse_tilt(std::string_view text) { return parse_within(text, 90, "the tilt, in degrees,"); }
double parse_roll(std::string_view text) { return parse_within(text, 45, "the roll, in degrees,"); }
double parse_position(std::string_view text) { return parse_within(text, 2 * max_detector_side, "a pixel position"); }
double parse_pitch(std::string_view text) {
  return parse_within(text, 2 * max_detector_side, "the pitch, in rows,") + 0.0;
}

double parse_quantity(std::string_view text) {
  const double value = parse_positive(text);
  if (value < 1e-12 || value > 1e12) throw UsageError(concat("expected a number from 1e-12 to 1e12, not ", value));
  return value;
}

Interval parse_value_range(std::string_view text) {
  const Interval range = parse_interval(text);
  // The volume is scaled in single precision.
  if (!(std::max({-range.low, range.high, range.high - range.low, 65535 / (range.high - range.low)}) <= FLT_MAX))
    throw UsageError(concat("the range '", text, "' is too wide or too narrow for float32"));
  return range;
}

double parse_cutoff(std::string_view text) {
  const double cutoff = parse_quantity(text);
  if (cutoff > 1) throw UsageError(concat("the cut-off is a fraction of Nyquist, at most 1, not ", cutoff));
  return cutoff;
}

double parse_strength(std::string_view text) {
  const double strength = parse_number(text);
  if (strength < 0 || strength > 1e6) throw UsageError(concat("expected auto or a number from 0 to 1e6, not ", text));
  return strength + 0.0;
}

SliceChoice parse_slices(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() > 3) throw UsageError(concat("expected A:B or A:B:STEP, not '", text, "'"));
  SliceChoice slices;
  if (!parts[0].empty()) slices.begin = parse_integer(parts[0], 0);
  if (parts.size() == 1) slices.end = slices.begin + 1;
  if (parts.size() > 1 && !parts[1].empty()) slices.end = parse_integer(parts[1], 0);
  if (parts.size() > 2) slices.step = parse_integer(parts[2], 1);
  if (slices.end && *slices.end <= slices.begin)
    throw UsageError(concat("the range '", text, "' is empty or reversed; its end is left out"));
  return slices;
}

Region parse_region(std::string_view text) {
  const auto parts = split(text, ',');
  if (parts.size() != 2) throw UsageError(concat("expected I0:I1,J0:J1, not '", text, "'"));
  return {parse_range(parts[0]), parse_range(parts[1])};
}

Sweep parse_sweep(std::string_view text) {
  const auto sides = split(text, '=');
  const auto numbers = split(sides.back(), ':');
  if (sides.size() != 2 || numbers.size() != 3)
    throw UsageError(concat("expected NAME=FROM:TO:STEP, such as center=90:110:0.5, not '", text, "'"));
  const auto parameter = parse_enum<AxisParameter>(sides[0], axis_parameter_names);
  const auto parse_end = std::array{parse_position, parse_tilt, parse_roll, parse_position, parse_quantity}.at(
      static_cast<std::size_t>(parameter));
  const Sweep sweep{parameter, parse_end(numbers[0]), parse_end(numbers[1]), parse_number(numbers[2])};
  if (sweep.step <= 0) throw UsageError(concat("the step must be above 0, not ", sweep.step));
  if (sweep.to <= sweep.from) throw UsageError(concat("the range of '", text, "' is empty or reversed"));
  if (sweep_count(sweep) > max_sweep_values)
    throw UsageError(concat("'", text, "' has more than ", max_sweep_values, " values; take a larger step"));
  return sweep;
}

std::vector<AxisParameter> parse_axis_parameters(std::string_view text) {
  std::vector<AxisParameter> parameters;
  for (const std::string_view name : split(text, ',')) {
    const auto parameter = parse_enum<AxisParameter>(name, "center|tilt|roll");
    if (std::count(parameters.begin(), parameters.end(), parameter) == 0) parameters.push_back(parameter);
  }
  return parameters;
}

Unsharp parse_unsharp(std::string_view text) {
  const auto parts = split(text, ',');
  if (parts.size() != 2) throw UsageError(concat("expected AMOUNT,SIGMA, such as 0.5,1, not '", text, "'"));
  const Unsharp unsharp{parse_quantity(parts[0]), parse_quantity(parts[1])};
  if (std::max(unsharp.amount, unsharp.sigma) > 100) throw UsageError("the amount and sigma can be at most 100");
  return unsharp;
}

SampleType parse_dtype(std::string_view text) {
  constexpr SampleType types[] = {SampleType::float32, SampleType::float16, SampleType::uint16, SampleType::uint8};
  return types[parse_choice(text, "float32|float16|uint16|uint8")];
}

std::string to_text(const SliceChoice& slices) {
  return concat(slices.begin, ':', slices.end ? to_text(*slices.end) : "",
                slices.step == 1 ? "" : concat(':', slices.step));
}

std::string to_text(const Region& region) {
  return concat(region.rows.begin, ':', region.rows.end, ',', region.columns.begin, ':', region.columns.end);
}

std::string to_text(const Sweep& sweep) {
  return concat(name_of(sweep.parameter), '=', sweep.from, ':', sweep.to, ':', sweep.step);
}

std::string to_text(const Unsharp& unsharp) { return concat(unsharp.amount, ',', unsharp.sigma); }

std::string to_text(const Interval& interval) { return concat(interval.low, ':', interval.high); }

std::string to_text(const std::vector<AxisParameter>& parameters) {
  std::string text;
  for (const AxisParameter parameter : parameters) text += concat(text.empty() ? "" : ",", name_of(parameter));
  return text;
}

std::vector<double> sweep_values(const Sweep& sweep) {
  std::vector<double> values(static_cast<std::size_t>(sweep_count(sweep)));
  // Rounded, so that 0.1 + 2 * 0.1 is stored and printed as 0.3.
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = std::round((sweep.from + i * sweep.step) * 1e9) / 1e9;
  return values;
}

}  // namespace hst
