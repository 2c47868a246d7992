#pragma once

#include <string>

#include "engine/plan/planner.hpp"

namespace hst {

// The lines that --dry-run prints.
std::string plan_text(const Job& job, const Plan& plan, const Machine& machine);

}  // namespace hst
