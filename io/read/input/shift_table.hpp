// Text files of shifts.
#pragma once

#include <string>
#include <vector>

#include "hst/shift.hpp"

namespace hst {

// `text` is from read_table_text(), and `origin` names it in messages.
std::vector<Shift> parse_shift_table(std::string_view text, const std::string& origin);

}  // namespace hst
