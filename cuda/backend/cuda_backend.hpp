// The CUDA back end. This header needs no CUDA toolkit.
#pragma once

#include <memory>

#include "filters/device/backend.hpp"

namespace hst {

// Throws an Error with the reason if this GPU cannot be used: no driver, no such GPU, too old, or no cuFFT.
// It works on `stream`, a cudaStream_t that must outlive it, or else on one of its own.
std::unique_ptr<Backend> make_cuda_backend(int ordinal, void* stream = nullptr);

void wait_for_cuda_stream(int ordinal, void* stream);

Index free_gpu_bytes(int ordinal);

}  // namespace hst
