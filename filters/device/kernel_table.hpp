// From a per-pixel operation to a back end's code for it.
#pragma once

#include <span>

#include "filters/device/backend.hpp"
#include "filters/device/pixel_op.hpp"

namespace hst {

// The kernels of one header.
template <class Queue>
using KernelList = std::span<const PixelKernel<Queue>>;

template <class Queue>
void run_kernel(Queue& queue, const PixelJob& job, std::initializer_list<KernelList<Queue>> lists) {
  for (const KernelList<Queue> list : lists)
    for (const PixelKernel<Queue>& kernel : list)
      if (kernel.type == job.type) return kernel.run(queue, job.op);
  throw Error(concat("internal error: no PixelOps line lists the operation ", job.type.name()));
}

}  // namespace hst
