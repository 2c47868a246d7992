// hst's files for C++ programs: link hst::io. docs/cpp.md is the manual.
#pragma once

#include "hst/hst.hpp"
#include "io/images/poni.hpp"
#include "io/reconstruct_file.hpp"
