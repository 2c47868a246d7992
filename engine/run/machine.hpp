#pragma once

#include <span>

#include "engine/plan/planner.hpp"

namespace hst {

// What a plan for these devices may use: the settings' budgets and threads, or else what is free now.
Machine machine_of(std::span<Backend* const> devices, const Settings& settings);

}  // namespace hst
