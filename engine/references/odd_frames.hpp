// Tells the flats and darks that are unlike the rest of their series, from small copies of them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "hst/source.hpp"

namespace hst {

// Of a frame: the means of short stretches of some rows.
using Sketch = std::vector<float>;

// Those that a sketch is made of.
std::vector<Index> sketched_rows(Index rows);
void add_to_sketch(Sketch& sketch, std::span<const float> row);

struct OddReferences {
  bool show_beam = false;           // If not, nothing else could be told.
  std::vector<Index> flats, darks;  // Ascending. Some darks and some flats always remain.

  // One for each kind that has any, such as "dark 3 of 10 is unlike the others".
  std::vector<std::string> findings(Index flat_count, Index dark_count) const;
};

OddReferences find_odd_references(const std::vector<FlatSeries>& series, const std::vector<Sketch>& flats,
                                  const std::vector<Sketch>& darks);

// Ascending numbers, such as "3, 70 to 73". A long list is cut short.
std::string frames_text(const std::vector<Index>& numbers);

}  // namespace hst
