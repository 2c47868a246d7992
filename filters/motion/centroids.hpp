// The centroid of a whole sample follows a sinusoid, so whatever else it does is a shift.
#pragma once

#include <vector>

#include "hst/view.hpp"

namespace hst {

// In columns, from each view's column means as [view][1][column], whose outer columns show air. There are none unless
// all views hold about the same mass.
std::vector<double> centroids_of(View<const float> profiles);

// The larger of the two outer values as a share of the highest, on average over such profiles.
double rim_share_of(View<const float> profiles);

}  // namespace hst
