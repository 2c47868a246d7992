// cudaSetDevice() cannot be undone: a thread that never chose a GPU reports number 0, and going back to that would open
// a context there. So this uses the driver's stack of contexts, whose top the runtime follows.
#include "cuda/runtime/device_scope.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include "cuda/runtime/check.hpp"

namespace hst::gpu {
namespace {

// The driver is not linked, so that hst starts without one.
template <class Function>
Function* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw Error(concat("the NVIDIA driver lacks ", name));
  return reinterpret_cast<Function*>(function);
}

struct ContextCalls {
  decltype(&cuDeviceGet) get_device = driver_function<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      driver_function<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxRelease) release =
      driver_function<decltype(cuDevicePrimaryCtxRelease)>("cuDevicePrimaryCtxRelease_v2");
  decltype(&cuCtxPushCurrent) push = driver_function<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2");
  decltype(&cuCtxPopCurrent) pop = driver_function<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2");
};

const ContextCalls& context_calls() {
  static const ContextCalls calls;
  return calls;
}

void push_context(int ordinal) {
  HST_CUDA(cudaInitDevice(ordinal, 0, 0));  // The runtime holds the GPU's context from now on.
  const ContextCalls& calls = context_calls();
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult status = calls.get_device(&device, ordinal);
  if (status == CUDA_SUCCESS) status = calls.retain(&context, device);
  if (status == CUDA_SUCCESS) status = calls.release(device);
  if (status == CUDA_SUCCESS) status = calls.push(context);
  if (status != CUDA_SUCCESS)
    throw Error(concat("cannot enter cuda:", ordinal, ": the driver's status is ", static_cast<int>(status)));
}

}  // namespace

DeviceScope::DeviceScope(int ordinal) : is_entered_(true) { push_context(ordinal); }

DeviceScope::DeviceScope(int ordinal, std::nothrow_t /*tag*/) noexcept {
  try {
    push_context(ordinal);
    is_entered_ = true;
  } catch (const std::exception&) {
    // A destructor has nobody to tell.
  }
}

DeviceScope::~DeviceScope() {
  CUcontext context = nullptr;
  if (is_entered_) context_calls().pop(&context);
}

}  // namespace hst::gpu
