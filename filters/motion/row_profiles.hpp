// In a level beam, the sums along the rows of a whole sample are the same from all sides.
#pragma once

#include <optional>
#include <vector>

#include "hst/view.hpp"

namespace hst {

// The vertical shifts that lay the profiles, [view][row][1], on each other. They are sought near `start`, and keep its
// mean. There are none if the profiles then still differ, as they do in a beam that moves.
std::optional<std::vector<double>> align_row_profiles(View<const float> profiles, std::vector<double> start);

}  // namespace hst
