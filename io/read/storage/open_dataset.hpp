// HDF5 datasets as stacks. HDF5 says where the bytes are; they are read and decoded outside its lock where possible.
#pragma once

#include "io/read/storage/dataset.hpp"

namespace hst {

// One dimension counts planes and two make one image. Beyond three, the leading ones together count planes.
StackPtr open_dataset(const h5::Node& node);

}  // namespace hst
