#include "engine/settings/parse.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "hst/error.hpp"

namespace hst {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  throw UsageError(concat("expected ", expected, ", not '", text, "'"));
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

std::pair<std::string_view, std::string_view> split_in_two(std::string_view text, char separator,
                                                           std::string_view form) {
  const auto pieces = split(text, separator);
  if (pieces.size() != 2) refuse(text, form);
  return {pieces[0], pieces[1]};
}

std::optional<double> number_in(std::string_view text) {
  const auto value = whole_text_as<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

double parse_number(std::string_view text) {
  const auto value = number_in(text);
  if (!value) refuse(text, "a number, such as 12.5");
  return *value;
}

double parse_positive(std::string_view text) {
  const double value = parse_number(text);
  if (value <= 0) refuse(text, "a number above 0");
  return value;
}

Index parse_integer(std::string_view text, Index min, Index max) {
  const auto value = whole_text_as<Index>(text);
  if (!value || *value < min || *value > max)
    refuse(text, max == largest_integer ? concat("a whole number from ", min, " on")
                                        : concat("a whole number from ", min, " to ", max));
  return *value;
}

Index parse_size(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  std::string_view digits = lower;
  if (digits.ends_with('b')) digits.remove_suffix(digits.ends_with("ib") ? 2 : 1);
  const std::size_t unit = digits.empty() ? std::string_view::npos : std::string_view("kmgt").find(digits.back());
  double scale = 1;
  if (unit != std::string_view::npos) {
    scale = std::pow(1024.0, static_cast<double>(unit + 1));
    digits.remove_suffix(1);
  }
  const double bytes = whole_text_as<double>(digits).value_or(0) * scale;
  if (!(bytes >= 1 && bytes < 0x1p60)) refuse(text, "a size, such as 512M or 8G");
  return static_cast<Index>(bytes);
}

Interval parse_interval(std::string_view text) {
  const auto [low, high] = split_in_two(text, ':', "LO:HI");
  const Interval interval{parse_number(low), parse_number(high)};
  if (interval.low >= interval.high) refuse(text, "a range whose start is below its end");
  return interval;
}

Interval parse_turn(std::string_view text) {
  const auto [from, to] = split_in_two(text, ':', "FROM:TO in degrees");
  const Interval turn{parse_number(from), parse_number(to)};
  if (turn.low == turn.high) throw UsageError(concat("the two ends of '", text, "' are the same"));
  return turn;
}

Range parse_range(std::string_view text) {
  const auto [begin, end] = split_in_two(text, ':', "A:B");
  const Range range{parse_integer(begin, 0), parse_integer(end, 0)};
  if (range.empty()) refuse(text, "a range whose start is below its end");
  return range;
}

bool parse_boolean(std::string_view text) { return parse_choice(text, "false|true") == 1; }

std::optional<SampleType> sample_type_named(std::string_view name) {
  for (int number = 0; number <= static_cast<int>(SampleType::float64); ++number)
    if (name_of(static_cast<SampleType>(number)) == name) return static_cast<SampleType>(number);
  return std::nullopt;
}

Index parse_choice(std::string_view text, std::string_view choices) {
  const std::string lower = lower_case(choices);
  const auto names = split(lower, '|');
  const auto found = std::find(names.begin(), names.end(), lower_case(trimmed(text)));
  if (found == names.end()) refuse(text, concat("one of ", choices));
  return found - names.begin();
}

}  // namespace hst
