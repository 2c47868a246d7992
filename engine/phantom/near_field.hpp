// Fresnel's propagation of the wave behind a sample of one material.
#pragma once

#include <vector>

#include "hst/index.hpp"

namespace hst {

struct NearField {
  double delta_beta = 0;
  double zone_area = 0;  // The wavelength times the distance, in square pixels.

  // Pixels on each side that matter: twice as far as the finest detail travels.
  Index margin() const { return 16 + static_cast<Index>(zone_area); }
  // From line integrals to the intensities on the detector. The margin comes out wrong.
  void propagate(std::vector<float>& image, Index columns) const;
};

}  // namespace hst
