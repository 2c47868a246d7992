// The table of an azimuthal integration, with each pixel split among the bins that it covers.
#pragma once

#include "filters/integrate/table.hpp"
#include "hst/diffraction.hpp"

namespace hst {

struct RadialBins {
  Index count = 0;
  double low = 0, high = 0;  // The outer edges.

  double centre(Index bin) const { return low + (bin + 0.5) * (high - low) / count; }
};

IntegrationTable split_pixels(const DiffractionGeometry& geometry, const RadialBins& bins, const Sector& sector,
                              ThreadPool& threads);

}  // namespace hst
