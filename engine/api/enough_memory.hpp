// The budgets that a refused reconstruction needs.
#pragma once

#include "engine/api/jobs.hpp"
#include "engine/devices/shortage.hpp"

namespace hst {

// Refuses budgets that some pass may not fit, and names ones that do, whatever is still to be found of the axis. That
// can be more than the true axis needs.
void check_for_any_axis(const Jobs& jobs, const Machine& machine);

// Does a step of a reconstruction. If that is short of memory, the refusal names enough for all steps.
template <class Step>
auto naming_enough(const Jobs& jobs, const Machine& machine, const Step& step) {
  try {
    return step();
  } catch (const Shortage&) {
    check_for_any_axis(jobs, machine);
    throw;
  }
}

}  // namespace hst
