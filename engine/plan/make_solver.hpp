// From the settings to an iterative method.
#pragma once

#include "engine/methods/sample_look.hpp"
#include "engine/methods/strength_search.hpp"
#include "engine/plan/make_chain.hpp"

namespace hst {

// It settles the iterations and `positive` in the recipe's settings. A strength that is still to be found is 0.
IterativeSpec make_iterative_spec(const ScanInfo& scan, Recipe& recipe, const SampleLook& look,
                                  const Observer& observer);

std::shared_ptr<StrengthSearch> make_strength_search(IterativeSpec spec, const Recipe& recipe, const SampleLook& look);

}  // namespace hst
