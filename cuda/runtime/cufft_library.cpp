#include "cuda/runtime/cufft_library.hpp"

#include <dlfcn.h>

#include "hst/error.hpp"

namespace hst::gpu {
namespace {

CufftLibrary load() {
  const std::string name = concat("libcufft.so.", CUFFT_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_LAZY);  // It stays for the life of the process, as if linked.
  if (library == nullptr) library = dlopen(concat(HST_CUDA_LIBRARY_DIR, '/', name).c_str(), RTLD_LAZY);
  if (library == nullptr) throw Error(concat(name, " was not found; install cuFFT or add it to LD_LIBRARY_PATH"));

  CufftLibrary functions{};
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr) throw Error(concat(name, " lacks ", symbol));
  };
  find(functions.create, "cufftCreate");
  find(functions.destroy, "cufftDestroy");
  find(functions.set_auto_allocation, "cufftSetAutoAllocation");
  find(functions.make_plan, "cufftMakePlanMany64");
  find(functions.set_work_area, "cufftSetWorkArea");
  find(functions.set_stream, "cufftSetStream");
  find(functions.complex_to_complex, "cufftExecC2C");
  find(functions.real_to_complex, "cufftExecR2C");
  find(functions.complex_to_real, "cufftExecC2R");
  return functions;
}

}  // namespace

const CufftLibrary& cufft_library() {
  static const CufftLibrary library = load();
  return library;
}

}  // namespace hst::gpu
