// The checks that a live engine starts with.
#pragma once

#include "engine/plan/planner.hpp"
#include "hst/live.hpp"

namespace hst {

// That of a scan on this detector. Its angles stand for those to come.
Job live_job(const LiveSpec& spec, Settings settings);

// Refuses what cannot fit before anything is allocated.
Machine live_machine(Backend& backend, const Job& job, const LiveSpec& spec);

}  // namespace hst
