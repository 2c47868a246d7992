// How to cut one pass into pieces that fit. It asks no device, so tests can plan for any machine.
#pragma once

#include "engine/job/job.hpp"

namespace hst {

// The plan counts the references of `reference_rows`, which must include the job's. Empty if not even one plane fits.
std::optional<Plan> try_plan(const Job& job, const Machine& machine, Range reference_rows);

// Then it throws a Shortage.
Plan make_plan(const Job& job, const Machine& machine, Range reference_rows);

}  // namespace hst
