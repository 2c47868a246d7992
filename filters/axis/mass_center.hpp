// The axis from the first moments of a sinogram: the centre of mass circles it. This uses every projection, so it
// withstands noise that hides the match of two, but it needs the whole sample in view.
#pragma once

#include <optional>

#include "hst/view.hpp"

namespace hst {

struct MassCenter {
  double center = 0, standard_error = 0;
};

// `sinogram` is one plane, at even steps over half a turn. Empty if the mass changes with the angle, or the two edges
// of the view differ, as when the sample leaves it.
std::optional<MassCenter> fit_mass_center(View<const float> sinogram);

}  // namespace hst
