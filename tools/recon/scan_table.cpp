#include "tools/recon/scan_table.hpp"

#include <algorithm>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "io/base/paths.hpp"
#include "io/base/printable.hpp"
#include "io/base/text_file.hpp"
#include "io/jobs/file_job.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

// The mark at its start tells spreadsheets that it is UTF-8.
constexpr std::string_view summary_heading =
    "\ufeffscan,output,status,center,tilt,roll,seconds,warnings,messages,format_version\r\n";
constexpr int summary_version = 1;

struct TableRow {
  Index line = 0;
  std::vector<std::string> cells;
};

// As RFC 4180 has them, without those that are empty or a comment.
std::vector<TableRow> rows_in(std::string_view text, char separator, Index first_line) {
  std::vector<TableRow> rows;
  for (Index line = first_line; !text.empty(); ++line) {
    if (trimmed(text.substr(0, text.find('\n'))).starts_with('#')) {
      take_line(text);
      continue;
    }
    TableRow row{line, {""}};
    for (bool is_quoted = false; !text.empty() || is_quoted;) {
      if (text.empty()) throw UsageError(concat("line ", row.line, ": a quote is never closed"));
      const char letter = text.front();
      text.remove_prefix(1);
      if (letter == '\n' && !is_quoted) break;
      line += letter == '\n' ? 1 : 0;
      if (letter == '"' && is_quoted && text.starts_with('"'))
        row.cells.back() += letter, text.remove_prefix(1);
      else if (letter == '"' && (is_quoted || trimmed(row.cells.back()).empty()))
        is_quoted = !is_quoted;
      else if (letter == separator && !is_quoted)
        row.cells.emplace_back();
      else
        row.cells.back() += letter;
    }
    for (std::string& cell : row.cells) cell = std::string(trimmed(cell));
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::string name_in(std::string heading) { return lower_case(heading.erase(0, heading.find_first_not_of('-'))); }

// From the row that names the column of the scans. The right separator is the one by which there is such a row.
std::vector<TableRow> table_in(std::string_view text) {
  std::string_view rest = text;
  for (Index line = 1; !rest.empty(); ++line) {
    const std::string_view from_here = rest, heading = take_line(rest);
    if (std::ranges::count(heading, '"') % 2 == 1) continue;
    for (const char separator : {',', ';', '\t'})
      for (const TableRow& row : rows_in(heading, separator, line))
        if (std::ranges::count(row.cells, "scan", name_in) > 0) return rows_in(from_here, separator, line);
  }
  throw UsageError("it needs a row of names, with a column named scan and one for each option");
}

struct Column {
  std::string name;
  const Setting* setting = nullptr;  // Null for the scans, and for notes.
};

std::vector<Column> columns_of(const TableRow& heading) {
  std::vector<Column> columns;
  for (const std::string& cell : heading.cells) {
    const std::string name = name_in(cell);
    const Setting* setting = name == "scan" || name == "notes" ? nullptr : &find_setting(name);
    const Column column{setting != nullptr ? std::string(setting->name) : name, setting};
    if (std::ranges::count(columns, column.name, &Column::name) > 0)
      throw UsageError(concat("there are two columns ", name, "; remove one"));
    if (setting != nullptr && (setting->group == "Machine" || setting->name.starts_with("stitch")))
      throw UsageError(concat("--", setting->name, " is for the whole call, and not for a table"));
    columns.push_back(column);
  }
  return columns;
}

// Spreadsheets may write a decimal comma, or 2.0 for 2.
std::string value_in(const std::string& cell, const Setting& setting) {
  const std::optional<double> number = number_in_field(cell);
  const bool has_point = cell.find_first_of(".,") != std::string::npos;
  const bool is_list = cell.find(',') != std::string::npos && setting.values.find(',') != std::string_view::npos;
  return number && has_point && !is_list ? to_text(*number) : cell;
}

ScanCall call_of(const TableRow& row, const std::vector<Column>& columns, const Settings& common) {
  if (row.cells.size() > columns.size())
    throw UsageError(concat("it has ", row.cells.size(), " cells for ", columns.size(),
                            " columns; put quotes round a value with a comma"));
  ScanCall call{"", common};
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const std::string& cell = row.cells[i];
    const Setting* setting = columns[i].setting;
    if (columns[i].name == "scan") call.scan = cell;
    if (setting != nullptr && !cell.empty()) setting->set(call.settings, value_in(cell, *setting));
  }
  if (call.scan.empty()) throw UsageError("it names no scan");
  validate(call.settings);
  return call;
}

bool is_row_of(const std::string& row, const std::string& scan) {
  const auto entry_of = [](const std::string& name) { return name.substr(file_of_scan(name).size()); };
  return row == scan || row == paths::name_of(scan) || row == short_name_of_scan(scan) ||
         (paths::same_file(file_of_scan(row), file_of_scan(scan)) && entry_of(row) == entry_of(scan));
}

// A spreadsheet would take a cell for a formula if it began with one of these.
std::string text_cell(const std::string& text) {
  const std::string shown = printable(text);
  std::string cell = trimmed(shown).substr(0, 1).find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char letter : shown) cell += letter == '"' ? "\"\"" : letter == '\n' ? " " : to_text(letter);
  return cell + '"';
}

}  // namespace

std::vector<ScanCall> read_scan_table(const std::string& path, const std::vector<std::string>& scans,
                                      const Settings& common) {
  const std::string text = read_text_file(path, 32 * mib);
  std::vector<ScanCall> calls;
  Index line = 0;
  try {
    const std::vector<TableRow> rows = table_in(text);
    if (rows.size() < 2) throw UsageError("it needs a row for each scan, below the row of names");
    line = rows.front().line;
    const std::vector<Column> columns = columns_of(rows.front());
    for (const TableRow& row : std::span(rows).subspan(1)) {
      line = row.line;
      ScanCall call = call_of(row, columns, common);
      const auto is_meant = [&](const std::string& scan) { return is_row_of(call.scan, scan); };
      const Index meant = scans.empty() ? 1 : std::ranges::count_if(scans, is_meant);
      if (meant != 1)
        throw UsageError(concat(call.scan, meant == 0 ? " is none" : " may be any of several", " of the scans named"));
      if (!scans.empty()) call.scan = *std::ranges::find_if(scans, is_meant);
      calls.push_back(std::move(call));
    }
  } catch (const UsageError& error) {
    throw UsageError(concat("--table ", path, line > 0 ? concat(", line ", line) : "", ": ", error.what()));
  }
  for (const std::string& scan : scans)
    if (std::ranges::count(calls, scan, &ScanCall::scan) == 0) calls.push_back({scan, common});
  return calls;
}

Summary::Summary(std::string path) : path_(std::move(path)), text_(summary_heading) {
  if (paths::extension_of(path_) != ".csv" || path_.ends_with('/'))
    throw UsageError(concat("--summary ", path_, ": the file's name must end in .csv"));
  const auto status = paths::status_of(path_);
  if (status && (status->kind != paths::Status::Kind::file ||
                 (status->bytes > 0 && !paths::read_file(path_).starts_with(summary_heading))))
    throw UsageError(concat("--summary ", path_, " exists, and is no summary of hst's; choose another name"));
}

void Summary::begin() const {
  paths::make_folders(paths::folder_of(path_));
  paths::replace_file(path_, text_);
}

void Summary::add(const ScanCall& call, const Report& report) {
  std::string warnings;
  for (const std::string& warning : report.warnings) warnings += concat(warnings.empty() ? "" : " | ", warning);
  add_row(concat(text_cell(call.scan), ',', text_cell(output_name(call.scan, call.settings)), ",done,", report.center,
                 ',', report.tilt_deg, ',', report.roll_deg, ',', rounded_text(report.seconds.back().second, 2), ',',
                 report.warnings.size(), ',', text_cell(warnings)));
}

void Summary::add_failure(const ScanCall& call, const std::string& why, double seconds) {
  add_row(concat(text_cell(call.scan), ',', text_cell(output_name(call.scan, call.settings)), ",failed,,,,",
                 rounded_text(seconds, 2), ",,", text_cell(why)));
}

void Summary::add_row(const std::string& row) {
  text_ += concat(row, ',', summary_version, "\r\n");
  paths::replace_file(path_, text_);
}

}  // namespace hst
