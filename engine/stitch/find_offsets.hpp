#pragma once

#include "engine/stitch/member.hpp"

namespace hst {

// Where each scan lies, from the one with the volume's first slice, and what matches its grey levels. The values are
// rounded as they are printed, so that giving them back repeats the run.
std::vector<StitchOffset> find_offsets(const std::vector<Member>& members, int threads, const Observer& observer);

}  // namespace hst
