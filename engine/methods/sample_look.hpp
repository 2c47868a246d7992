// What a solver needs to know of the whole scan, before it sees any slab.
#pragma once

#include <vector>

#include "hst/index.hpp"

namespace hst {

struct SampleLook {
  double peak = 1;       // Of the line integrals' size.
  double noise = 0;      // Of a raw pixel's line integral, were it in the open beam.
  double full_beam = 1;  // Counts above the dark.
  bool has_negative_values = false;
  // Whether the sample covers these edges of the view.
  bool passes_left = false, passes_right = false, passes_an_end = false;

  // Some raw rows, and how much each shows.
  std::vector<Index> rows;
  std::vector<double> contrasts;

  static SampleLook of_largest() { return {.passes_left = true, .passes_right = true, .passes_an_end = true}; }
};

}  // namespace hst
