// The strength of total variation that best predicts projections which the solve has not seen.
#pragma once

#include <functional>

#include "filters/solve/total_variation.hpp"

namespace hst {

// Every eighth by direction, and never the first or the last. None of fewer than three.
std::vector<Index> views_to_hold_out(std::span<const double> angles_deg);

// From the noise of a pixel of weight 1, as a share of the data's peak. It is mostly within a factor of two.
double guess_strength(double noise);

// Walks a ladder of strengths from the guess until the misfit rises again, and gives the lowest point to three digits.
double least_misfit_strength(double guess, const std::function<double(double strength)>& misfit_of);

}  // namespace hst
