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

set(hst_oldest_cuda 12.1)
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE hst_nvcc_says ERROR_QUIET)
if(hst_nvcc_says MATCHES "release ([0-9]+\\.[0-9]+)" AND CMAKE_MATCH_1 VERSION_LESS hst_oldest_cuda)
  set(hst_too_old "${CMAKE_CUDA_COMPILER} is of CUDA ${CMAKE_MATCH_1}, and hst needs ${hst_oldest_cuda}")
  unset(HST_NVCC CACHE)  # So that the next configuration looks again.
  unset(CMAKE_CUDA_COMPILER CACHE)
  if(NOT HST_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR ${hst_too_old})
  endif()
  message(STATUS "hst: building for the CPU alone, since ${hst_too_old}")
  return()
endif()

set(hst_architectures_given ${CMAKE_CUDA_ARCHITECTURES} $ENV{CUDAARCHS})
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(HST_WITH_CUDA ON)

# Those of this machine's GPUs. Empty if there are none, or if nvcc does not know one.
function(hst_architectures_present result)
  set(${result} "" PARENT_SCOPE)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE listed ERROR_QUIET
    RESULT_VARIABLE failed)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" present "${listed}")
  list(TRANSFORM present REPLACE "\\." "")
  list(FILTER present EXCLUDE REGEX "^([1-6].|7[0-4])$")  # Too old for hst.
  list(REMOVE_DUPLICATES present)
  foreach(architecture ${present})
    if(failed OR NOT known MATCHES "sm_${architecture}\n")
      return()
    endif()
  endforeach()
  set(${result} ${present} PARENT_SCOPE)
endfunction()

# Machine code runs on later GPUs of the same major version. For others the driver compiles the virtual code, once.
if(NOT hst_architectures_given)
  hst_architectures_present(hst_architectures)
  if(HST_ALL_GPUS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    set(hst_architectures 75-real 80-real 86-real 90-real 100-real 120-real 90-virtual)
  elseif(HST_ALL_GPUS)
    set(hst_architectures 75-real 80-real 86-real 90)
  elseif(NOT hst_architectures)
    set(hst_architectures 75-virtual)
  endif()
  # Not in the cache, so that the next configuration looks again.
  unset(CMAKE_CUDA_ARCHITECTURES CACHE)
  set(CMAKE_CUDA_ARCHITECTURES ${hst_architectures})
endif()
message(STATUS "hst: building for the GPU architectures ${CMAKE_CUDA_ARCHITECTURES}")

# CMake 3.25.1 does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
