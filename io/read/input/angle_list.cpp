// Text files of angles.
#include <algorithm>
#include <optional>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/read/input/angles.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

constexpr std::size_t npos = std::string_view::npos;

struct Line {
  Index number = 0;
  std::string_view text;  // Without its comment.
};

using Table = std::vector<std::vector<double>>;

bool counts_lines(const Table& table, std::size_t column) {
  for (std::size_t row = 0; row < table.size(); ++row)
    if (table[row][column] != table[0][column] + static_cast<double>(row)) return false;
  return table[0][column] == 0 || table[0][column] == 1;
}

std::optional<std::size_t> angle_column(const std::vector<std::string>& names) {
  for (const std::string_view word : {"angle", "theta", "rot"}) {
    const auto has_word = [&](const std::string& name) { return contains(lower_case(name), word); };
    if (std::ranges::count_if(names, has_word) == 1) return std::ranges::find_if(names, has_word) - names.begin();
  }
  return std::nullopt;
}

// It refers to the text.
class AngleList {
 public:
  AngleList(std::string_view text, std::string origin) : origin_(std::move(origin)) {
    Index number = 0;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view whole = take_line(rest);
      const Line line{++number, without_comment(whole)};
      const std::vector<std::string> fields = fields_of(line.text, all_separators);
      // A title starts with a word, but so may a row of a table.
      const bool is_data = !fields.empty() && (!lines_.empty() || number_in_field(fields[0]) ||
                                               lower_case(fields[0]) == "nan" || find_column(line));
      if (is_data)
        lines_.push_back(line);
      else if (lines_.empty() && !fields_of(whole, concat(all_separators, "#%/")).empty())
        headings_.push_back(whole);
    }
    if (lines_.empty()) refuse("it has no line of numbers");
  }

  StatedAngles angles() const {
    if (const std::optional<Column> column = find_column(lines_[0])) return read_column(*column);

    const Table table = read_table(has_decimal_commas() ? separators_but_comma : all_separators);
    StatedAngles angles{.origin = origin_};
    for (const std::string_view heading : headings_)
      if (!angle_unit_in(heading).empty()) angles.unit = angle_unit_in(heading);
    const auto all_have = [&](std::size_t width) {
      return std::ranges::all_of(table, [&](const auto& row) { return row.size() == width; });
    };
    const bool is_numbered = table.size() > 1 && all_have(2) && counts_lines(table, 0);
    if (is_numbered) angles.guess = origin_ + " has two columns, and none is headed 'angle'; taking the second";
    for (const std::vector<double>& row : table)
      angles.values.insert(angles.values.end(), row.begin() + (is_numbered ? 1 : 0), row.end());
    // Several a line, on several lines, are one list only if they read as one.
    if (!is_numbered && !all_have(1) && table.size() > 1 && !std::ranges::is_sorted(angles.values) &&
        !std::ranges::is_sorted(angles.values, std::greater()))
      refuse("it has several columns, and none is headed 'angle'");
    return angles;
  }

 private:
  struct Column {
    char separator = ',';
    std::size_t position = 0, width = 0;
    std::string unit;
  };

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(concat("cannot read angles from ", origin_, ": ", cause, ". Write one angle a line, such as 12.5"));
  }

  double number_at(const Line& line, const std::string& field) const {
    const std::optional<double> number = number_in_field(field);
    if (!number) refuse(concat("line ", line.number, " has '", excerpt_of(field), "', which is no number"));
    return *number;
  }

  // The column that a heading calls the angle, if `line` is a row of its table. A row of units may lie between.
  std::optional<Column> find_column(const Line& line) const {
    for (std::size_t back = 1; back <= std::min<std::size_t>(headings_.size(), 2); ++back)
      for (const char separator : {'\t', ';', '|', ',', ' '}) {
        std::string_view heading = headings_[headings_.size() - back];
        heading.remove_prefix(std::min(heading.find_first_not_of("#%/"), heading.size()));
        const std::vector<std::string> names = cells_of(heading, separator), cells = cells_of(line.text, separator);
        const std::optional<std::size_t> position = angle_column(names);
        if (!position || names.size() < 2 || names.size() != cells.size()) continue;
        if (std::ranges::none_of(cells, [](const std::string& cell) { return number_in_field(cell).has_value(); }))
          continue;
        // "Angle, degrees" is one heading.
        if (names.size() == 2 && angle_unit_in(names[1]) == trimmed(lower_case(names[1])) && separator == ',') continue;
        const std::vector<std::string> below = cells_of(headings_.back(), separator);
        const std::string unit =
            angle_unit_in(names[*position] + ' ' + (below.size() == names.size() ? below[*position] : ""));
        return Column{separator, *position, names.size(), unit};
      }
    return std::nullopt;
  }

  StatedAngles read_column(const Column& column) const {
    StatedAngles angles{.unit = column.unit, .origin = origin_};
    for (const Line& line : lines_) {
      const std::vector<std::string> cells = cells_of(line.text, column.separator);
      // More cells than names may be a decimal comma that has cut a number in two.
      if (cells.size() <= column.position || cells.size() > column.width)
        refuse(concat("line ", line.number, " has ", count_text(std::ssize(cells), "column"), ", not ", column.width));
      angles.values.push_back(number_at(line, cells[column.position]));
    }
    if (column.separator == ',' && column.width == 2 && column.position == 0 && are_all_pairs())
      angles.guess = origin_ + " is taken as two columns, not as numbers with decimal commas";
    return angles;
  }

  Table read_table(std::string_view separators) const {
    Table table;
    for (const Line& line : lines_) {
      table.emplace_back();
      for (const std::string& field : fields_of(line.text, separators)) table.back().push_back(number_at(line, field));
    }
    return table;
  }

  // Whether every line is like 3,5: one angle, or two columns.
  bool are_all_pairs() const {
    return std::ranges::all_of(lines_, [](const Line& line) {
      const std::string_view text = trimmed(line.text);
      return std::ranges::count(text, ',') == 1 && text.find_first_not_of("+-0123456789,") == npos;
    });
  }

  bool has_decimal_commas() const {
    for (const Line& line : lines_)
      for (const std::string& field : fields_of(line.text, separators_but_comma)) {
        const std::size_t comma = field.find(',');
        if (contains(field, ".")) return false;
        if (comma != npos && (comma != field.rfind(',') || comma == 0 || !is_digit(field[comma + 1]))) return false;
      }
    if (lines_.size() == 1) return contains(lines_[0].text, ";");
    if (!are_all_pairs() ||
        (!headings_.empty() && (!contains(headings_.back(), ",") || !angle_unit_in(headings_.back()).empty())))
      return true;
    const Table table = read_table(all_separators);
    const bool second_varies = std::ranges::any_of(table, [&](const auto& row) { return row[1] != table[0][1]; });
    if (second_varies && (counts_lines(table, 0) || counts_lines(table, 1)))
      refuse(concat("'", trimmed(lines_[1].text), "' in line ", lines_[1].number, " may be one number or two"));
    return true;
  }

  std::string origin_;
  std::vector<std::string_view> headings_;  // Titles and comments before the first number.
  std::vector<Line> lines_;
};

}  // namespace

std::string angle_unit_in(std::string_view text) {
  for (const std::string& word : fields_of(lower_case(text), concat(all_separators, "#%()/_:=.")))
    for (const std::string_view unit : {"rad", "radian", "radians", "deg", "degree", "degrees"})
      if (word == unit) return word;
  return {};
}

StatedAngles read_angle_list(const std::string& file) {
  const std::string text = read_table_text(file);
  try {
    return AngleList(text, file).angles();
  } catch (const Error&) {
    if (std::optional<StatedAngles> logged = read_angle_log(text, file)) return *std::move(logged);
    throw;
  }
}

}  // namespace hst
