// Lists and tables of numbers, as people and spreadsheets save them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hst {

inline constexpr std::string_view all_separators = ", \t;|\"'[]", separators_but_comma = all_separators.substr(1);

// A text file or pipe of at most 32 MiB. Typeset minus signs and blanks are respelled, and degree signs dropped.
std::string read_table_text(const std::string& file);

// Takes the first line off `rest`.
std::string_view take_line(std::string_view& rest);
std::string_view without_comment(std::string_view line);
// The start of a text, for a message. It ends between two characters.
std::string_view excerpt_of(std::string_view text, std::size_t bytes = 40);

// The pieces between any of the separators, without empty ones.
std::vector<std::string> fields_of(std::string_view line, std::string_view separators);
// Empty cells count, except between blanks. Quotes protect the separator.
std::vector<std::string> cells_of(std::string_view line, char separator);

// A comma is a decimal point here.
std::optional<double> number_in_field(std::string field);

// The runs of letters, in lower case. A capital after a small letter starts a word: RingCurrent_2 has two.
std::vector<std::string> letter_words(std::string_view name);
// `choices` are separated by '|'.
bool has_any_word(const std::vector<std::string>& words, std::string_view choices);

}  // namespace hst
