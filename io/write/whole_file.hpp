// An HDF5 file that is not a volume, with the same care for its name as a volume gets.
#pragma once

#include <functional>
#include <string>

#include "io/write/open_output.hpp"

namespace hst {

// Checks the request and the room for `bytes`, lets `write` make the file at a temporary path, and then names it.
void write_whole_file(const OutputRequest& request, Index bytes,
                      const std::function<void(const std::string& path)>& write, const Observer& observer);

}  // namespace hst
