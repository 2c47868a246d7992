// cuFFT is loaded at run time, so that a CUDA build starts, and uses the CPU, on machines without it.
#pragma once

#include <cufft.h>

namespace hst::gpu {

struct CufftLibrary {
  decltype(&cufftCreate) create;
  decltype(&cufftDestroy) destroy;
  decltype(&cufftSetAutoAllocation) set_auto_allocation;
  decltype(&cufftMakePlanMany64) make_plan;
  decltype(&cufftSetWorkArea) set_work_area;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftExecC2C) complex_to_complex;
  decltype(&cufftExecR2C) real_to_complex;
  decltype(&cufftExecC2R) complex_to_real;
};

// Throws if it cannot be loaded.
const CufftLibrary& cufft_library();

}  // namespace hst::gpu
