// Logs of instruments, with something like "angle: 0.3152" among other words on each line.
#include <algorithm>
#include <map>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/read/input/angles.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

bool is_log_letter(char letter) { return letter >= 'a' && letter <= 'z'; }

// What the lines say under one label.
struct Labelled {
  StatedAngles angles;
  std::string fault;
  Index last_line = 0;
};

// Takes the first of these characters off `rest`.
std::string_view take_run(std::string_view& rest, std::string_view characters) {
  const std::string_view run = rest.substr(0, rest.find_first_not_of(characters));
  rest.remove_prefix(run.size());
  return run;
}

constexpr std::string_view log_letters = "abcdefghijklmnopqrstuvwxyz_", log_blanks = " \t\"'";

// Commas that part the fields of a line are not decimal ones.
bool has_bare_commas(std::string_view line) {
  for (std::size_t at = 1; at + 1 < line.size(); ++at)
    if (line[at] == ',' && line[at + 1] != ' ' && !(is_digit(line[at - 1]) && is_digit(line[at + 1]))) return true;
  return false;
}

bool logs_a_reference(std::string_view line) {
  const std::vector<std::string> words = letter_words(line);
  return has_any_word(words, "flat|flats|flatfield|white|ref|ob|dark|darks|darkfield") &&
         !has_any_word(words, "projection|proj");
}

class AngleLog {
 public:
  // The line is in lower case.
  void add_line(std::string_view line, Index number) {
    const bool parts_by_commas = has_bare_commas(line);
    std::string_view previous;
    for (std::string_view rest = line; !rest.empty();) {
      if (!is_log_letter(rest[0])) {
        if (rest[0] != ' ' || rest.starts_with("  ")) previous = {};
        rest.remove_prefix(1);
        continue;
      }
      const std::string_view word = take_run(rest, log_letters);
      const std::vector<std::string> words = letter_words(word);
      if (has_any_word(words, "angle|theta|omega|rot|rotation"))
        add_value(previous, word, rest, number, parts_by_commas);
      previous = word;
    }
  }

  // Those under the label that most lines have.
  std::optional<StatedAngles> angles(const std::string& origin) const {
    const auto size = [](const auto& one) { return one.second.angles.values.size(); };
    const auto most = std::ranges::max_element(labels_, {}, size);
    if (most == labels_.end() || size(*most) < 2) return std::nullopt;
    const std::string failure = concat("cannot read angles from ", origin, ": ");
    for (const auto& other : labels_)
      if (size(other) == size(*most) && other.second.angles.values != most->second.angles.values && &other != &*most)
        throw Error(
            concat(failure, "its lines have both '", most->first, "' and '", other.first, "'. Keep one of them"));
    if (!most->second.fault.empty()) throw Error(failure + most->second.fault);
    StatedAngles angles = most->second.angles;
    angles.origin = origin;
    return angles;
  }

 private:
  // `rest` follows the label.
  void add_value(std::string_view previous, std::string_view word, std::string_view rest, Index number,
                 bool parts_by_commas) {
    rest = rest.substr(0, 100);
    take_run(rest, log_blanks);
    std::string unit = angle_unit_in(word);
    if (rest.starts_with('(') || rest.starts_with('[')) {
      const std::size_t end = std::min(rest.find_first_of(")]"), rest.size() - 1) + 1;
      unit = angle_unit_in(rest.substr(0, end));
      rest.remove_prefix(end);
    }
    const bool is_marked = take_run(rest, " \t\"':=").find_first_of(":=") != std::string_view::npos;
    const std::string_view field = rest.substr(0, rest.find_first_of(" \t;|"));
    std::string_view digits = take_run(rest, "+-0123456789.,e");
    if (parts_by_commas || contains(digits, ".")) digits = digits.substr(0, digits.find(','));
    while (digits.ends_with(',')) digits.remove_suffix(1);
    take_run(rest, log_blanks);
    if (const std::string after = angle_unit_in(take_run(rest, log_letters)); !after.empty()) unit = after;
    const std::optional<double> value = number_in_field(std::string(digits));
    if (!value && !is_marked) return;

    // "start angle" is another label than "angle"; but the word before may also be some value, such as "ok".
    const bool is_qualified = has_any_word(
        {std::string(previous)}, "start|end|stop|first|last|initial|final|step|set|target|demand|tilt|flat|dark");
    const std::string label = is_qualified ? concat(previous, ' ', word) : std::string(word);
    Labelled& labelled = labels_[label];
    if (labelled.fault.empty() && !value)
      labelled.fault =
          concat("line ", number, " has '", excerpt_of(field), "' for its ", label, ", which is no number");
    if (labelled.fault.empty() && labelled.last_line == number)
      labelled.fault = concat("line ", number, " has '", label, "' more than once. Keep one");
    if (labelled.fault.empty() && labelled.last_line > 0 &&
        unit.starts_with("rad") != labelled.angles.unit.starts_with("rad"))
      labelled.fault = concat("line ", number, " has other units than the lines before it");
    labelled.last_line = number;
    labelled.angles.values.push_back(value.value_or(0));
    labelled.angles.unit = unit;
  }

  std::map<std::string, Labelled> labels_;
};

}  // namespace

std::optional<StatedAngles> read_angle_log(std::string_view text, const std::string& origin) {
  AngleLog log, without_references;
  for (Index number = 1; !text.empty(); ++number) {
    const std::string line = lower_case(take_line(text));
    // Within a log's line, # and % are no comments; after a bare number or nothing they are.
    if (std::ranges::none_of(without_comment(line), is_log_letter)) continue;
    log.add_line(line, number);
    if (!logs_a_reference(line)) without_references.add_line(line, number);
  }
  // If every line has such a word, it is the sample's name or a label.
  const std::optional<StatedAngles> angles = without_references.angles(origin);
  return angles ? angles : log.angles(origin);
}

}  // namespace hst
