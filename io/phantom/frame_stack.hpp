// Frames of a phantom's scan as one HDF5 dataset.
#pragma once

#include <vector>

#include "filters/base/thread_pool.hpp"
#include "io/phantom/phantom_file.hpp"

namespace hst {

// What a dataset holds, in this order.
struct FrameCounts {
  Index darks = 0, flats = 0, projections = 0;

  Index total() const { return darks + flats + projections; }
};

// The pool computes and compresses a batch of frames or sinograms, and the caller's thread stores them in order.
struct StackWriter {
  const h5::Writer& h5;
  const PhantomScan& scan;
  const PhantomFile& file;
  ThreadPool& pool;
  const Observer& observer;

  h5::Handle write(const h5::Handle& parent, const char* name, const FrameCounts& counts) const;
};

}  // namespace hst
