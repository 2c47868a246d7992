// Values as people type them. Each parse function throws a UsageError that says what it expected.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hst/settings.hpp"

namespace hst {

// Of the ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

// The pieces between separators, trimmed.
std::vector<std::string_view> split(std::string_view text, char separator);
// Refuses any other number of pieces, saying that it expected `form`.
std::pair<std::string_view, std::string_view> split_in_two(std::string_view text, char separator,
                                                           std::string_view form);

// A finite number.
std::optional<double> number_in(std::string_view text);
double parse_number(std::string_view text);
double parse_positive(std::string_view text);

inline constexpr Index largest_integer = Index{1} << 40;
Index parse_integer(std::string_view text, Index min, Index max = largest_integer);

// Such as 512M, 1.5G or 8GiB. The units are powers of 1024; a bare number is bytes.
Index parse_size(std::string_view text);

// LO:HI, with LO below HI.
Interval parse_interval(std::string_view text);

// FROM:TO in degrees, which may fall.
Interval parse_turn(std::string_view text);

// A:B, with 0 <= A < B.
Range parse_range(std::string_view text);

bool parse_boolean(std::string_view text);

// The inverse of name_of().
std::optional<SampleType> sample_type_named(std::string_view name);

// The position of `text` among `choices`, which are separated by '|'. Case does not matter.
Index parse_choice(std::string_view text, std::string_view choices);

// For an enum whose values are in the order of `choices`.
template <class Enum>
Enum parse_enum(std::string_view text, std::string_view choices) {
  return static_cast<Enum>(parse_choice(text, choices));
}

}  // namespace hst
