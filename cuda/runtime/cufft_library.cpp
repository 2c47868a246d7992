#include "cuda/runtime/cufft_library.hpp"

#include <dlfcn.h>

#include <vector>

#include "hst/error.hpp"

namespace hst::gpu {
namespace {

// It stays for the life of the process, as if linked.
void* open_cufft() {
  std::vector<std::string> folders{""};
  // NVIDIA's Python packages for CUDA 12 and 13, which PyTorch installs too.
  if (HST_FROM_PIP != 0) folders.insert(folders.end(), {"$ORIGIN/../nvidia/cufft/lib/", "$ORIGIN/../nvidia/cu13/lib/"});
  folders.emplace_back(HST_CUFFT_FOLDER "/");
  // The functions below are the same in the cuFFT of CUDA 12 and 13, and each brings its own runtime.
  for (const int version : {CUFFT_VER_MAJOR, CUFFT_VER_MAJOR == 11 ? 12 : 11})
    for (const std::string& folder : folders)
      if (void* library = dlopen(concat(folder, "libcufft.so.", version).c_str(), RTLD_LAZY)) return library;
  throw Error(concat("libcufft.so.", CUFFT_VER_MAJOR, " was not found; ",
                     HST_FROM_PIP != 0 ? "run pip install nvidia-cufft-cu12" : "install cuFFT",
                     ", or add its folder to LD_LIBRARY_PATH"));
}

CufftLibrary load() {
  void* library = open_cufft();
  CufftLibrary functions{};
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr) throw Error(concat("cuFFT lacks ", symbol));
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
