#include "io/read/input/shift_table.hpp"

#include <algorithm>

#include "hst/error.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

using ShiftCells = std::vector<std::vector<double>>;

struct ShiftHeading {
  std::optional<std::size_t> column, row;
  std::size_t width = 0;
  char separator = ' ';
  bool names_a_length = false;
};

ShiftHeading heading_of(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
  ShiftHeading heading;
  if (const std::size_t at = line.find_first_of("\t;|,"); at != std::string_view::npos) heading.separator = line[at];
  const std::vector<std::string> names = cells_of(line, heading.separator);
  heading.width = names.size();
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::vector<std::string> words = letter_words(names[i]);
    if (has_any_word(words, "column|columns|col|u|du|x|dx|h|horizontal")) heading.column = i;
    if (has_any_word(words, "row|rows|v|dv|y|dy|z|dz|vertical")) heading.row = i;
    heading.names_a_length = heading.names_a_length || has_any_word(words, "nm|um|mm|m|micron|microns");
  }
  return heading.column && heading.row && heading.column != heading.row ? heading : ShiftHeading{};
}

bool is_numbering(const ShiftCells& table) {
  for (std::size_t k = 0; k < table.size(); ++k)
    if (table[k][0] != table[0][0] + static_cast<double>(k)) return false;
  return table[0][0] == 0 || table[0][0] == 1;
}

// A comma is a decimal point where something else parts the numbers, and no point does that work.
std::vector<std::string> shift_fields(std::string_view line) {
  const std::vector<std::string> fields = fields_of(line, separators_but_comma);
  const auto is_number = [](const std::string& field) { return !field.ends_with(',') && number_in_field(field); };
  return fields.size() > 1 && !contains(line, ".") && std::ranges::all_of(fields, is_number)
             ? fields
             : fields_of(line, all_separators);
}

// Under a heading that names the two shifts, other cells may hold anything, such as files' names, and read as 0.
std::vector<std::string> named_fields(std::string_view line, const ShiftHeading& heading) {
  if (!heading.column) return {};
  const std::vector<std::string> cells = cells_of(line, heading.separator);
  if (cells.size() != heading.width) return {};
  if (!number_in_field(cells[*heading.column]) && !number_in_field(cells[*heading.row])) return {};
  std::vector<std::string> fields(cells.size(), "0");
  for (const std::size_t named : {*heading.column, *heading.row}) fields[named] = cells[named];
  return fields;
}

}  // namespace

std::vector<Shift> parse_shift_table(std::string_view text, const std::string& origin) {
  const auto refusal = [&](const std::string& cause) {
    return Error(
        concat("cannot read shifts from ", origin, ": ", cause,
               ". Write the column's and the row's shift in pixels, one projection a line, such as 1.5,-0.25"));
  };
  ShiftHeading heading;
  ShiftCells table;
  for (Index number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    std::vector<std::string> fields = named_fields(without_comment(line), heading);
    const bool is_named = !fields.empty();
    if (!is_named) fields = shift_fields(without_comment(line));
    if (table.empty() && !is_named &&
        (fields.empty() || (!number_in_field(fields[0]) && !has_any_word(letter_words(fields[0]), "nan|inf")))) {
      if (const ShiftHeading found = heading_of(line); found.column) heading = found;
      continue;
    }
    if (fields.empty()) continue;
    std::vector<double>& values = table.emplace_back();
    for (const std::string& field : fields) {
      const std::optional<double> value = number_in_field(field);
      if (!value) throw refusal(concat("line ", number, " has '", excerpt_of(field), "', which is no number"));
      values.push_back(*value);
    }
    if (values.size() != table[0].size())
      throw refusal(
          concat("line ", number, " has ", count_text(std::ssize(values), "number"), ", not ", table[0].size()));
  }
  if (table.empty()) throw refusal("it has no line of numbers");
  if (heading.names_a_length) throw refusal("its heading gives them as lengths");

  const std::size_t width = table[0].size();
  if (heading.width != width) {
    if (width != 2 && !(width == 3 && is_numbering(table)))
      throw refusal(concat("its lines have ", count_text(static_cast<Index>(width), "number"),
                           ", and no heading that says which"));
    const bool is_swapped = heading.column > heading.row;
    heading = {width - (is_swapped ? 1 : 2), width - (is_swapped ? 2 : 1)};
  }
  std::vector<Shift> shifts;
  for (const std::vector<double>& values : table) shifts.push_back({values[*heading.column], values[*heading.row]});
  return shifts;
}

}  // namespace hst
