// Options whose numbers are in a file.
#pragma once

#include "hst/settings.hpp"

namespace hst {

// The settings with the numbers in place of the files' names, so that a record of them is enough to repeat the run.
Settings with_option_files_read(Settings settings);

}  // namespace hst
