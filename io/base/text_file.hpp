#pragma once

#include <string>

#include "hst/index.hpp"

namespace hst {

// A file or pipe as UTF-8 with '\n' line ends, whether it was saved as UTF-8, UTF-16 or Latin-1, and on any system.
// One that is longer than `most_bytes`, or is not text, is a UsageError.
std::string read_text_file(const std::string& path, Index most_bytes);

}  // namespace hst
