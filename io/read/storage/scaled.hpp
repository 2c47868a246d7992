#pragma once

#include "io/read/storage/stack.hpp"

namespace hst {

// Floats that are stored * factor + offset, for a stack of uint8 or uint16. Any other stays as it is.
StackPtr scaled(StackPtr stored, double factor, double offset);

}  // namespace hst
