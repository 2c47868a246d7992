#pragma once

#include <string>
#include <string_view>

namespace hst {

// For a terminal: control characters, but for the line feed and the tab, are spelled out like \x1b. Names and messages
// quote files, whose bytes could otherwise command it.
std::string printable(std::string_view text);

}  // namespace hst
