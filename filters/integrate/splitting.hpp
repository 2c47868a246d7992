// The table of an azimuthal integration, with each pixel split among the bins that it covers.
#pragma once

#include "filters/integrate/diffraction.hpp"
#include "filters/integrate/table.hpp"

namespace hst {

struct RadialBins {
  Index count = 0;
  double low = 0, high = 0;  // The outer edges.

  double centre(Index bin) const { return low + (bin + 0.5) * (high - low) / count; }
};

// The azimuths from `from_deg` upwards to `to_deg`. 170 to 190 and 170 to -170 are the same.
struct Sector {
  double from_deg = -180, to_deg = 180;

  // Throws a UsageError unless it is above 0 and at most 360.
  double width_deg() const;
};

IntegrationTable split_pixels(const DiffractionGeometry& geometry, const RadialBins& bins, const Sector& sector,
                              ThreadPool& threads);

}  // namespace hst
