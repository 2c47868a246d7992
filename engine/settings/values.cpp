#include "engine/settings/values.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "hst/error.hpp"
#include "hst/median.hpp"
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

// One to `most` pieces.
std::vector<std::string_view> pieces_of(std::string_view text, char separator, std::size_t most,
                                        std::string_view form) {
  std::vector<std::string_view> pieces = split(text, separator);
  if (pieces.size() > most) throw UsageError(concat("expected ", form, ", not '", text, "'"));
  return pieces;
}

template <class Item, class Parse>
std::vector<Item> parse_list(std::string_view text, const Parse& parse_item) {
  std::vector<Item> items;
  for (const std::string_view piece : split(text, ',')) items.push_back(parse_item(piece));
  return items;
}

template <class Item, class Print>
std::string joined(const std::vector<Item>& items, const Print& print) {
  std::string text;
  for (const Item& item : items) text += concat(text.empty() ? "" : ",", print(item));
  return text;
}

// Else it names a file.
bool lists_numbers(std::string_view text) {
  const std::size_t end = text.find_first_of(":,");
  return end != std::string_view::npos && number_in(text.substr(0, end)) && text.find('/') == std::string_view::npos;
}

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
  std::string name = lower_case(sides[0]);
  std::ranges::replace(name, '_', '-');
  constexpr std::array parse_place{parse_position, parse_tilt, parse_roll, parse_position, parse_quantity};
  const Index choice = parse_choice(name, concat(axis_parameter_names, '|', sweep_option_names));
  const bool is_of_axis = choice < std::ssize(parse_place);
  const auto parse_end = is_of_axis ? parse_place[choice] : parse_number;
  Sweep sweep{static_cast<AxisParameter>(is_of_axis ? choice : 0), parse_end(numbers[0]), parse_end(numbers[1]),
              parse_number(numbers[2]), is_of_axis ? "" : name};
  if (sweep.step <= 0) throw UsageError(concat("the step must be above 0, not ", sweep.step));
  if (sweep.to <= sweep.from) throw UsageError(concat("the range of '", text, "' is empty or reversed"));
  if (sweep_count(sweep) > max_sweep_values)
    throw UsageError(concat("'", text, "' has more than ", max_sweep_values, " values; take a larger step"));
  return sweep;
}

std::vector<AxisParameter> parse_axis_parameters(std::string_view text) {
  std::vector<AxisParameter> parameters;
  for (const std::string_view name : split(text, ',')) {
    const auto parameter =
        std::array{AxisParameter::center, AxisParameter::tilt, AxisParameter::roll, AxisParameter::shifts}.at(
            parse_choice(name, "center|tilt|roll|shifts"));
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

double parse_rotation(std::string_view text) { return parse_within(text, 3600, "the turn, in degrees,") + 0.0; }

double parse_mask(std::string_view text) {
  const double ratio = parse_quantity(text);
  if (ratio > 1.5) throw UsageError(concat("expected a share of the slice's width, such as 0.95, not ", ratio));
  return ratio;
}

std::vector<SliceChoice> parse_exclusions(std::string_view text) {
  return parse_list<SliceChoice>(text, [&](std::string_view piece) {
    if (piece.empty()) throw UsageError(concat("expected a list such as 17,40:45, not '", text, "'"));
    return parse_slices(piece);
  });
}

TimeWindows parse_time_windows(std::string_view text) {
  const auto pieces = pieces_of(text, ':', 2, "WINDOW or WINDOW:STEP in degrees");
  return {parse_quantity(pieces.front()), parse_quantity(pieces.back())};
}

Shifts parse_shifts(std::string_view text) {
  if (text == "none") return {};
  if (!lists_numbers(text)) return {.file = std::string(text)};
  return {parse_list<Shift>(text, [](std::string_view piece) {
    const auto [column, row] = split_in_two(piece, ':', "COLUMN:ROW for each projection");
    return Shift{parse_position(column) + 0.0, parse_position(row) + 0.0};
  })};
}

Distortion parse_distortion(std::string_view text) {
  if (!lists_numbers(text)) return {.file = std::string(text)};
  const auto numbers = parse_list<double>(text, parse_number);
  if (numbers.size() < 3 || numbers.size() > 18)
    throw UsageError(concat("expected a file, or the centre's column and row and 1 to 16 factors, not '", text, "'"));
  return {numbers[0], numbers[1], {numbers.begin() + 2, numbers.end()}};
}

Hardening parse_hardening(std::string_view text) {
  if (lower_case(trimmed(text)) == "auto") return {.automatic = true};
  const auto pieces = pieces_of(text, ',', 2, "auto, C2 or C2,C3");
  const auto factor = [](std::string_view piece) { return parse_within(piece, 1e6, "a coefficient") + 0.0; };
  return {factor(pieces[0]), pieces.size() > 1 ? factor(pieces[1]) : 0};
}

std::optional<OutputCompression> parse_compression(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "none") return std::nullopt;
  if (word == "noise") return OutputCompression{.below_noise = true};
  const std::optional<double> number = number_in(text);
  if (word == "lossless" || number == 0.0) return OutputCompression{};
  if (!number) throw UsageError(concat("expected none, lossless, noise or a tolerance, not '", text, "'"));
  return OutputCompression{parse_quantity(text)};
}

StripeWidths parse_stripe_widths(std::string_view text) {
  constexpr Index widest = max_median_side;
  const auto pieces = pieces_of(text, ',', 2, "N or N,WIDE");
  StripeWidths widths{parse_integer(pieces[0], 3, widest)};
  if (pieces.size() > 1) widths.wide = parse_integer(pieces[1], widths.narrow, widest);
  return widths;
}

std::vector<StitchOffset> parse_stitch_offsets(std::string_view text) {
  return parse_list<StitchOffset>(text, [](std::string_view item) {
    const auto pieces = pieces_of(item, ':', 5, "SLICE[:ROW:COLUMN[:GAIN[:CENTER]]] for each scan");
    if (pieces.size() == 2) throw UsageError(concat("'", item, "' has a row but no column"));
    StitchOffset offset{parse_within(pieces[0], 1e7, "an offset") + 0.0};
    if (pieces.size() > 2) offset = {offset.slice, parse_position(pieces[1]) + 0.0, parse_position(pieces[2]) + 0.0};
    if (pieces.size() > 3) offset.gain = parse_quantity(pieces[3]);
    if (pieces.size() > 4) offset.center = parse_position(pieces[4]);
    return offset;
  });
}

std::string to_text(const SliceChoice& slices) {
  return concat(slices.begin, ':', slices.end ? to_text(*slices.end) : "",
                slices.step == 1 ? "" : concat(':', slices.step));
}

std::string to_text(const Region& region) {
  return concat(region.rows.begin, ':', region.rows.end, ',', region.columns.begin, ':', region.columns.end);
}

std::string to_text(const Sweep& sweep) {
  return concat(name_of(sweep), '=', sweep.from, ':', sweep.to, ':', sweep.step);
}

std::string to_text(const Unsharp& unsharp) { return concat(unsharp.amount, ',', unsharp.sigma); }

std::string to_text(const Interval& interval) { return concat(interval.low, ':', interval.high); }

std::string to_text(const std::vector<AxisParameter>& parameters) {
  return joined(parameters, [](AxisParameter parameter) { return name_of(parameter); });
}

std::string to_text(const std::vector<SliceChoice>& exclusions) {
  return joined(exclusions, [](const SliceChoice& some) {
    return some.end == some.begin + 1 ? to_text(some.begin) : to_text(some);
  });
}

std::string to_text(const TimeWindows& windows) { return concat(windows.window_deg, ':', windows.step_deg); }

std::string to_text(const Shifts& shifts) {
  if (shifts.values.empty()) return shifts.file.empty() ? "none" : shifts.file;
  return joined(shifts.values, [](const Shift& shift) { return concat(shift.column, ':', shift.row); });
}

std::string to_text(const Distortion& distortion) {
  if (!distortion.file.empty()) return distortion.file;
  return concat(distortion.center_column, ',', distortion.center_row, ',',
                joined(distortion.factors, [](double factor) { return factor; }));
}

std::string to_text(const Hardening& hardening) {
  if (hardening.automatic) return "auto";
  return hardening.cube == 0 ? to_text(hardening.square) : concat(hardening.square, ',', hardening.cube);
}

std::string to_text(const OutputCompression& compression) {
  return compression.below_noise ? "noise" : compression.tolerance == 0 ? "lossless" : to_text(compression.tolerance);
}

std::string to_text(const StripeWidths& widths) {
  return widths.wide ? concat(widths.narrow, ',', *widths.wide) : to_text(widths.narrow);
}

std::string to_text(const std::vector<StitchOffset>& offsets) {
  return joined(offsets, [](const StitchOffset& one) {
    return concat(one.slice, ':', one.row, ':', one.column, ':', one.gain, one.center ? concat(':', *one.center) : "");
  });
}

std::vector<double> sweep_values(const Sweep& sweep) {
  std::vector<double> values(static_cast<std::size_t>(sweep_count(sweep)));
  // Rounded, so that 0.1 + 2 * 0.1 is stored and printed as 0.3.
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = std::round((sweep.from + i * sweep.step) * 1e9) / 1e9;
  return values;
}

}  // namespace hst
