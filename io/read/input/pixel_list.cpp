#include "io/read/input/pixel_list.hpp"

#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

// Where a line has the row and the column.
struct PixelFields {
  std::size_t row = 0, column = 1, count = 2;
};

std::vector<std::string> pixel_fields(std::string_view line) {
  // Beside semicolons or tabs, a comma within a field is a decimal one.
  const bool has_cells = line.find_first_of(";\t") != std::string_view::npos;
  std::vector<std::string> fields = fields_of(line, concat(has_cells ? separators_but_comma : all_separators, "()"));
  if (has_cells && (fields.size() == 1 || std::ranges::any_of(fields, [](auto& one) { return one.ends_with(','); })))
    return fields_of(line, concat(all_separators, "()"));
  return fields;
}

std::optional<PixelFields> fields_named_in(std::string_view heading) {
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const std::vector<std::string> names = fields_of(heading, concat(separator, "#%"));
    std::vector<std::size_t> rows, columns;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::vector<std::string> words = letter_words(names[i]);
      if (has_any_word(words, "row|rows|y")) rows.push_back(i);
      if (has_any_word(words, "column|columns|col|cols|x")) columns.push_back(i);
    }
    if (rows.size() == 1 && columns.size() == 1 && rows != columns)
      return PixelFields{rows[0], columns[0], names.size()};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Index> read_pixel_list(const std::string& file, Index rows, Index columns) {
  const std::string text = read_table_text(file);
  const auto is_number = [](const std::string& field) { return number_in_field(field).has_value(); };
  std::vector<Index> pixels;
  PixelFields named;
  bool has_heading = false;
  Index number = 0, doubtful_title = 0;
  const auto refuse = [&](const std::string& cause) { throw Error(concat("line ", number, " of ", file, " ", cause)); };
  const std::string no_position = "is not a row and a column; write one pixel a line, such as 12, 340";
  for (std::string_view rest = text; !rest.empty();) {
    ++number;
    const std::string_view line = take_line(rest);
    const std::vector<std::string> fields = pixel_fields(without_comment(line));
    const auto numbers = static_cast<std::size_t>(std::ranges::count_if(fields, is_number));
    const bool is_headed = named.count > 2 && fields.size() > std::max(named.row, named.column) &&
                           (fields.size() == named.count || numbers > 2) && is_number(fields[named.row]);
    // Titles may have numbers, but after the heading a line with one is a pixel, however broken.
    const bool is_broken = numbers > 0 && (has_heading || has_any_word({lower_case(fields[0])}, "nan|inf|n/a|na"));
    if (pixels.empty() && !is_headed && !is_broken && (fields.empty() || !is_number(fields[0]))) {
      if (const std::optional<PixelFields> heading = fields_named_in(line)) {
        named = *heading;
        has_heading = !fields.empty() && numbers == 0;
      }
      if (numbers > 0 && doubtful_title == 0) doubtful_title = number;
      continue;
    }
    if (fields.empty()) continue;
    if (!is_headed && numbers != 2) refuse(no_position);
    const std::size_t first = named.row < named.column ? 0 : 1;
    const std::optional<double> row = number_in_field(fields[is_headed ? named.row : first]);
    const std::optional<double> column = number_in_field(fields[is_headed ? named.column : 1 - first]);
    if (!row || !column || *row != std::floor(*row) || *column != std::floor(*column)) refuse(no_position);
    if (*row < 0 || *row >= static_cast<double>(rows) || *column < 0 || *column >= static_cast<double>(columns))
      refuse(concat("has row ", *row, " and column ", *column, ", outside the frames of ", rows, " x ", columns,
                    " pixels; both count from 0"));
    pixels.push_back(static_cast<Index>(*row) * columns + static_cast<Index>(*column));
  }
  number = doubtful_title;
  if (pixels.empty() && doubtful_title > 0) refuse(no_position);
  return pixels;
}

}  // namespace hst
