// What hst states of the scans that it writes itself: cleaned projections, and sinograms of diffraction.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// Both fill in what the layout has left open. They may replace the projections' stack, so they come before any tracks.
void read_processed_hdf5(const h5::Node& frames, FoundScan& scan);
void read_processed_image(const std::string& first_file, FoundScan& scan);

}  // namespace hst
