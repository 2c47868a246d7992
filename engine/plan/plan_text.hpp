#pragma once

#include "engine/plan/passes.hpp"

namespace hst {

// The lines that --dry-run prints.
std::string plan_text(const RunPlan& plan, std::span<Backend* const> devices);

}  // namespace hst
