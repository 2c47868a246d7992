// What the frames themselves tell of their angles. Frames that cannot be read tell nothing.
#pragma once

#include "io/read/layouts/layout.hpp"

namespace hst {

// How many of the last angles are a value that was never replaced by a measured one, such as a tail of zeros.
Index unwritten_angles(const Series& projections, const std::vector<double>& degrees);

// Whether each `exposures` frames in a row were plainly taken at one angle.
bool shows_groups(const Series& projections, Index exposures);

// Whether a sinogram plainly spans one full turn, with its last line at the angle of its first.
bool shows_closed_turn(const Series& lines);

}  // namespace hst
