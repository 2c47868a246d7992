#include "io/read/input/table_text.hpp"

#include <algorithm>

#include "engine/settings/parse.hpp"
#include "io/base/paths.hpp"
#include "io/base/text_file.hpp"

namespace hst {
namespace {

// Respells typeset minus signs and blanks, and drops degree signs and the end mark of DOS.
std::string plain_text(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"\u2212", "-"}, {"\u2013", "-"}, {"\u00a0", " "}, {"\u00b0", ""}, {"\x1a", ""}};
  std::string plain;
  while (!text.empty()) {
    const auto* const known =
        std::ranges::find_if(spellings, [&](const auto& one) { return text.starts_with(one.first); });
    const bool is_known = known != std::end(spellings);
    plain += is_known ? known->second : text.substr(0, 1);
    text.remove_prefix(is_known ? known->first.size() : 1);
  }
  return plain;
}

}  // namespace

std::string read_table_text(const std::string& file) {
  constexpr Index max_bytes = 32 * mib;
  const Index stored_bytes = paths::status_of(file).value_or(paths::Status{}).bytes;  // 0 for a pipe.
  const Index most_bytes = stored_bytes > 0 ? std::min(round_up(stored_bytes, 64 * kib), max_bytes) : max_bytes;
  return plain_text(read_text_file(file, most_bytes));
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

std::string_view excerpt_of(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xc0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string_view without_comment(std::string_view line) {
  return line.substr(0, std::min(line.find_first_of("#%"), line.find("//")));
}

std::vector<std::string> fields_of(std::string_view line, std::string_view separators) {
  std::vector<std::string> fields;
  for (std::size_t begin = 0; (begin = line.find_first_not_of(separators, begin)) != std::string_view::npos;) {
    const std::size_t end = std::min(line.find_first_of(separators, begin), line.size());
    if (const std::string_view field = trimmed(line.substr(begin, end - begin)); !field.empty())
      fields.emplace_back(field);
    begin = end;
  }
  return fields;
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  if (separator == ' ') return fields_of(line, " \t\"");
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (const char letter : line) {
    if (letter == '"')
      is_quoted = !is_quoted;
    else if (letter == separator && !is_quoted)
      cells.emplace_back();
    else
      cells.back() += letter;
  }
  return cells;
}

std::optional<double> number_in_field(std::string field) {
  std::ranges::replace(field, ',', '.');
  return number_in(field);
}

std::vector<std::string> letter_words(std::string_view name) {
  std::string spaced;
  for (const char letter : name) {
    const bool is_capital = letter >= 'A' && letter <= 'Z';
    if (is_capital && !spaced.empty() && spaced.back() >= 'a') spaced += ' ';
    spaced += is_capital || (letter >= 'a' && letter <= 'z') ? letter : ' ';
  }
  return fields_of(lower_case(spaced), " ");
}

bool has_any_word(const std::vector<std::string>& words, std::string_view choices) {
  return std::ranges::find_first_of(words, split(choices, '|')) != words.end();
}

}  // namespace hst
