#include "io/images/monitor_file.hpp"

#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "io/read/input/table_text.hpp"
#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

struct MonitorText {
  std::vector<double> values;
  Index lines = 0;
  bool commas_separate = false;  // As two names in its heading show, or a decimal point.
};

MonitorText parse_monitor(std::string_view rest, std::string_view separators) {
  MonitorText text;
  for (Index line = 1; !rest.empty(); ++line) {
    const std::string_view whole = take_line(rest);
    const std::vector<std::string> fields = fields_of(without_comment(whole), separators);
    if (text.lines == 0 && (fields.empty() || (!number_in_field(fields[0]) && lower_case(fields[0]) != "nan"))) {
      if (!trimmed(whole).empty()) text.commas_separate = fields_of(whole, ",").size() == 2;
      continue;
    }
    text.lines += fields.empty() ? 0 : 1;
    for (const std::string& field : fields) {
      const std::optional<double> number = number_in_field(field);
      if (!number) throw Error(concat("line ", line, " has '", excerpt_of(field), "', which is no number"));
      text.values.push_back(*number);
      text.commas_separate = text.commas_separate || contains(field, ".");
    }
  }
  return text;
}

// The count of the frames tells a decimal comma from one between readings, and the counting a column of frame numbers.
std::vector<double> readings_in_text(const std::string& content, Index frames) {
  const MonitorText text = parse_monitor(content, all_separators);
  if (std::ssize(text.values) == frames) return text.values;
  std::vector<double> second;
  for (Index i = 0; std::ssize(text.values) == 2 * text.lines && i < text.lines; ++i)
    if (text.values[2 * i] == text.values[0] + static_cast<double>(i)) second.push_back(text.values[2 * i + 1]);
  if (text.lines > 1 && std::ssize(second) == text.lines) return second;
  if (text.commas_separate) return text.values;
  const MonitorText with_commas = parse_monitor(content, separators_but_comma);
  return std::ssize(with_commas.values) == frames ? with_commas.values : text.values;
}

std::vector<double> readings_in(const std::string& name, Index frames, std::vector<std::string>& inputs) {
  const InputName input = examine_input(name);
  if (input.format == Format::hdf5 && !input.path.empty()) {
    FoundScan sources;
    std::vector<double> readings = read_numbers(h5::Node::open(input.file).at(input.path), sources);
    add_new(inputs, sources.files);
    return readings;
  }
  if (input.format != Format::other && input.format != Format::stream)
    throw Error("it is not a text file; a dataset is named as in run.h5::/entry/monitor");
  if (input.format == Format::other) inputs.push_back(input.file);
  return readings_in_text(read_table_text(input.file), frames);
}

}  // namespace

std::vector<double> read_monitor(const std::string& name, Index frames, std::vector<std::string>& inputs) {
  try {
    std::vector<double> readings = readings_in(name, frames, inputs);
    if (std::ssize(readings) != frames)
      throw Error(concat("it has ", count_text(std::ssize(readings), "number"), " for ", count_text(frames, "frame"),
                         "; give one reading for each frame, in their order, and no other column"));
    const auto is_bad = [](double reading) { return !std::isfinite(reading) || reading <= 0; };
    if (const auto bad = std::ranges::find_if(readings, is_bad); bad != readings.end())
      throw Error(concat("frame ", bad - readings.begin(), " has the reading ", *bad,
                         ", by which nothing can be divided; every reading must be above 0"));
    return readings;
  } catch (const Error& error) {
    throw Error(concat("--monitor ", name, ": ", error.what()));
  }
}

}  // namespace hst
