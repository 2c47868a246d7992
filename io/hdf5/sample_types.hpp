#pragma once

#include "hst/sample_type.hpp"
#include "io/hdf5/handle.hpp"

namespace hst::h5 {

// A copy of HDF5's type for samples as they lie in memory. `what` starts the message of a failure.
Handle native_type(SampleType type, std::string_view what);

}  // namespace hst::h5
