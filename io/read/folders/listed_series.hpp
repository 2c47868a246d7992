// What has become of each series of images in a folder.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hst/index.hpp"

namespace hst {

enum class SeriesRole { undecided, projections, flats, darks, unused };

constexpr std::string_view name_of(SeriesRole role) {
  constexpr std::string_view names[] = {"undecided", "projections", "flats", "darks", "unused"};
  return names[static_cast<int>(role)];
}

struct ListedSeries {
  std::string pattern;
  Index files = 0;
  SeriesRole role = SeriesRole::undecided;
  std::vector<double> positions;  // Of flats, as in FlatSeries.
  std::string note;               // Why it has that role, if its name does not say so.
};

}  // namespace hst
