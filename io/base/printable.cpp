#include "io/base/printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace hst {
namespace {

// One character of UTF-8, or else one byte.
std::string_view first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::string_view whole = text.substr(0, std::max(std::countl_one(lead), 1));
  const auto continues = [](unsigned char byte) { return (byte & 0xc0) == 0x80; };
  const bool is_valid = lead >= 0xc2 && lead <= 0xf4 && std::ssize(whole) == std::countl_one(lead) &&
                        std::all_of(whole.begin() + 1, whole.end(), continues);
  return is_valid ? whole : text.substr(0, 1);
}

bool is_control(std::string_view character) {
  const auto code = static_cast<unsigned char>(character.back());
  if (character.size() > 1 && character.front() != '\xc2') return false;
  return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if (is_control(character))
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(character.back()));
    else
      shown += character;
  }
  return shown;
}

}  // namespace hst
