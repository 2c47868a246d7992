#include "io/read/input/name_parts.hpp"

#include "engine/settings/parse.hpp"
#include "io/read/input/names.hpp"

namespace hst {
namespace {

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
// The bytes of other alphabets count as small letters.
bool is_small_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || static_cast<unsigned char>(letter) > 127;
}
bool is_name_letter(char letter) { return is_capital(letter) || is_small_letter(letter); }

}  // namespace

std::string_view format_by_name(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  const std::string ending = dot == std::string_view::npos ? "" : lower_case(name.substr(dot + 1));
  if (ending == "tif" || ending == "tiff") return "TIFF";
  if (ending == "fits" || ending == "fit" || ending == "fts") return "FITS";
  return ending == "edf" ? "EDF" : "";
}

std::string_view image_stem(std::string_view name) {
  return format_by_name(name).empty() ? name : name.substr(0, name.rfind('.'));
}

std::vector<Range> numbers_in_name(std::string_view name) {
  const std::string_view stem = image_stem(name);
  const auto at = [&](Index place) { return place >= 0 && place < std::ssize(stem) ? stem[place] : ' '; };
  const auto after_digits = [&](Index place) {
    while (is_digit(at(place))) ++place;
    return place;
  };
  std::vector<Range> numbers;
  for (Index place = 0; place < std::ssize(stem); ++place) {
    if (!is_digit(at(place))) continue;
    Range number{place, after_digits(place)};
    if (at(number.end) == '.' && is_digit(at(number.end + 1))) number.end = after_digits(number.end + 1);
    const bool follows_text = is_name_letter(at(place - 2)) || is_digit(at(place - 2));
    if ((at(place - 1) == '-' || at(place - 1) == '+') && !follows_text) --number.begin;
    numbers.push_back(number);
    place = number.end;
  }
  return numbers;
}

std::vector<std::string> words_in_name(std::string_view name) {
  std::vector<std::string> words;
  char previous = ' ';
  for (const char letter : name) {
    if (is_name_letter(letter)) {
      if (!is_name_letter(previous) || (is_capital(letter) && is_small_letter(previous))) words.emplace_back();
      words.back() += lower_case({&letter, 1});
    }
    previous = letter;
  }
  return words;
}

}  // namespace hst
