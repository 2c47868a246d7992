// The stage that undoes the settings' distortion, and the checks of its coefficients.
#pragma once

#include "filters/stages/chain.hpp"
#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

// To a chain of raw pixels. It refuses coefficients that cannot be this detector's.
void add_lens(Chain& chain, const ScanInfo& scan, const Settings& settings);

// A centre just off the detector is right for some crops, and more often a sign that a crop was forgotten.
void warn_of_far_lens(const ScanInfo& scan, const Settings& settings, const Observer& observer);

}  // namespace hst
