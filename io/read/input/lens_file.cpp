#include "io/read/input/lens_file.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

constexpr Index most_lens_factors = 16;

// By the names of the text form.
using LensNumbers = std::map<std::string, double>;

[[noreturn]] void refuse_lens(const std::string& file, const std::string& cause) {
  throw UsageError(concat("--distortion ", file, ": ", cause));
}

// Other lines, such as a title, are passed over.
LensNumbers lens_numbers_in_lines(std::string_view text, const std::string& file) {
  LensNumbers numbers;
  for (Index line_number = 1; !text.empty(); ++line_number) {
    std::vector<std::string> fields = fields_of(without_comment(take_line(text)), " \t:=;\"'");
    if (fields.size() == 1) fields = fields_of(std::string(fields.front()), ",");
    for (std::string& field : fields) field = field.substr(0, field.find_last_not_of(',') + 1);
    std::erase(fields, "");
    if (fields.empty()) continue;
    std::string name = lower_case(fields.front());
    std::erase(name, '_');
    if (name == "xcentre" || name == "ycentre") name.replace(5, 2, "er");
    const bool is_factor = name.starts_with("factor") && number_in(name.substr(6));
    if (name != "xcenter" && name != "ycenter" && !is_factor) continue;
    const std::optional<double> value = fields.size() == 2 ? number_in_field(fields.back()) : std::nullopt;
    if (!value) refuse_lens(file, concat("line ", line_number, " must give ", name, " one number"));
    if (numbers.emplace(name, *value).first->second != *value)
      refuse_lens(file, concat("line ", line_number, " gives ", name, " a second value"));
  }
  return numbers;
}

LensNumbers lens_numbers_in_json(std::string_view text, const std::string& file) {
  const auto is_shallow = [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) { return depth < 8; };
  const auto json = nlohmann::json::parse(text, is_shallow, false, true);
  if (!json.is_object()) refuse_lens(file, "it starts as JSON, but is not valid as that");
  LensNumbers numbers;
  const auto take = [&](const std::string& name, const nlohmann::json& given) {
    const std::optional<double> value = number_in(given.is_string() ? given.get<std::string>() : given.dump());
    if (!value) refuse_lens(file, concat(name, " is not a number"));
    numbers[name] = *value;
  };
  for (const char* name : {"xcenter", "ycenter"})
    if (json.contains(name)) take(name, json[name]);
  if (!json.contains("list_fact") || !json["list_fact"].is_array()) refuse_lens(file, "it lacks the list list_fact");
  for (std::size_t i = 0; i < json["list_fact"].size(); ++i) take(concat("factor", i), json["list_fact"][i]);
  return numbers;
}

}  // namespace

Distortion read_lens_file(const std::string& file) {
  const std::string text = read_table_text(file);
  const std::size_t start = text.find_first_not_of(" \t\n");
  const bool is_json = start != std::string::npos && text[start] == '{';
  const LensNumbers numbers = (is_json ? lens_numbers_in_json : lens_numbers_in_lines)(text, file);
  const auto number = [&](const std::string& name) {
    if (!numbers.contains(name))
      refuse_lens(file, concat("it lacks ", name, "; Discorpy writes xcenter, ycenter, factor0, factor1 and so on"));
    return numbers.at(name);
  };
  Distortion lens{number("xcenter"), number("ycenter"), {number("factor0")}};
  const Index count = std::ssize(numbers) - 2;
  if (count > most_lens_factors)
    refuse_lens(file, concat("it has ", count, " factors; the most is ", most_lens_factors));
  for (Index i = 1; i < count; ++i) lens.factors.push_back(number(concat("factor", i)));
  return lens;
}

}  // namespace hst
