# Finds nvcc, enables the CUDA language and sets HST_WITH_CUDA.

set(HST_WITH_CUDA OFF)
if(NOT HST_CUDA)
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  find_program(HST_NVCC NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
  if(HST_NVCC)
    set(CMAKE_CUDA_COMPILER ${HST_NVCC} CACHE FILEPATH "CUDA compiler")
  elseif(HST_CUDA STREQUAL "AUTO")
    message(STATUS "hst: no nvcc found, building for the CPU alone")
    return()
  endif()
endif()

set(hst_architectures_given ${CMAKE_CUDA_ARCHITECTURES} $ENV{CUDAARCHS})
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(HST_WITH_CUDA ON)

if(NOT hst_architectures_given)
  # Machine code runs on later GPUs of the same major version; the driver compiles the last entry for newer ones.
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    set(hst_architectures 75-real 80-real 86-real 90-real 100-real 120-real 90-virtual)
  else()
    set(hst_architectures 75-real 80-real 86-real 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${hst_architectures} CACHE STRING "GPU architectures" FORCE)
endif()

# CMake 3.25.1 does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
