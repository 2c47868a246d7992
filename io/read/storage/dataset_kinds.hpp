// The ways in which HDF5 stores a dataset. The caller of each function holds the lock.
#pragma once

#include <functional>

#include "io/read/storage/dataset.hpp"

namespace hst {

// Reads through HDF5 itself, one thread at a time. The other kinds fall back on it.
StackPtr open_through_library(Dataset dataset);

StackPtr open_contiguous(Dataset dataset);
StackPtr open_chunked(Dataset dataset);

// `open_source` opens the datasets that it maps. It is kept, and called later too.
using OpenSource = std::function<StackPtr(const h5::Node&)>;
StackPtr open_virtual(Dataset dataset, const OpenSource& open_source);

}  // namespace hst
