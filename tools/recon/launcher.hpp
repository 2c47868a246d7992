// Whether mpirun, srun or the like started this process as one of several.
#pragma once

#include <memory>

#include "io/ranks/transport.hpp"

namespace hst {

// Null, and at no cost, for a process on its own. One of several that cannot reach the others is refused, since each
// would do the whole work.
std::unique_ptr<Transport> join_ranks();

}  // namespace hst
