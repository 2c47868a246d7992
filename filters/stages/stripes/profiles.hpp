// Steps that several ring removers share. Planes are sinograms; a profile has one row for each of them.
#pragma once

#include "filters/device/backend.hpp"
#include "hst/median.hpp"

namespace hst {

// Row r of `groups` becomes the attenuation of the r-th of equal shares of the angles.
void average_groups(Backend& backend, View<const float> sinograms, View<float> groups, bool is_attenuation);

void median_along_rows(Backend& backend, View<const float> from, View<float> to, int window,
                       Edges edges = Edges::reflect);

// All four are profiles. The last two are overwritten.
void sort_profiles(Backend& backend, View<float> values, View<float> sorted, View<float> ranks, View<float> scratch);

}  // namespace hst
