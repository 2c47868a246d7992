// A stripe is its own mirror image, and draws every measure of the axis to itself.
#pragma once

#include "hst/view.hpp"

namespace hst {

// Levels the stretches of columns that begin with a sharp step at every angle, and end with its opposite. A sample's
// rim has only one. `sinogram` is one plane. Gives whether there were any.
bool remove_still_stripes(View<float> sinogram);

}  // namespace hst
