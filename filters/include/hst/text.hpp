// Text for messages. It does not depend on the locale, and nvcc can compile it, which it cannot fmt.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "hst/index.hpp"

namespace hst {

struct Shape;

// The shortest text that reads back as the same number.
std::string to_text(double value);
std::string to_text(float value);
inline std::string to_text(std::string_view text) { return std::string(text); }
inline std::string to_text(char letter) { return {letter}; }
std::string to_text(std::integral auto value) { return std::to_string(value); }

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  ((text += to_text(parts)), ...);
  return text;
}

// At most `decimals` digits after the point.
std::string rounded_text(double value, int decimals);

// Such as "1.5 GiB".
std::string size_text(Index bytes);

// Such as "3 x 20 x 30".
std::string shape_text(const Shape& shape);

// Such as "1 slice" or "2 slices".
std::string count_text(Index count, std::string_view noun);

}  // namespace hst
