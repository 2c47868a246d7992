// hst's files for C++ programs: link hst::io. docs/cpp.md is the manual.
#pragma once

#include "hst/hst.hpp"
#include "hst/poni.hpp"
#include "hst/reconstruct_file.hpp"
