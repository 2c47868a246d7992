// The native module's side of whole scans and volumes, in files and in arrays.
#pragma once

#include "tools/python/conversions.hpp"

namespace hst::python {

void bind_files(nb::module_& module);
nb::class_<Engine> bind_engine(nb::module_& module);

}  // namespace hst::python
