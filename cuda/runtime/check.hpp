#pragma once

#include <cuda_runtime_api.h>

#include "hst/error.hpp"

namespace hst::gpu {

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch check reports it again.
  if (status == cudaErrorMemoryAllocation)
    throw Error("the GPU is out of memory; stop other programs that use it, or lower --gpu-memory");
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion)
    throw Error(
        "this hst was built for another GPU or a newer driver; build it on this machine, or with the preset 'package'");
  const std::string_view text = call;
  throw Error(concat("the GPU failed in ", text.substr(0, text.find('(')), ": ", cudaGetErrorString(status)));
}

}  // namespace hst::gpu

#define HST_CUDA(call) ::hst::gpu::check((call), #call)
// After a launch.
#define HST_LAUNCHED(kernel) ::hst::gpu::check(cudaGetLastError(), kernel)
