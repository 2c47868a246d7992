hst_layer(cuda)
hst_add_pixel_ops(hst_cuda SPACE hst::gpu QUEUE Stream RUNNER cuda/stages/map.cuh
  OPERATIONS cuda/runtime/operations.hpp SUFFIX .cu)

# Kernels whose instructions only some GPUs have are built for those, whatever the rest is built for.
function(hst_kernels_apart instruction)
  file(GLOB own CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/project/*_${instruction}.cu)
  add_library(hst_${instruction} OBJECT ${own})
  set_target_properties(hst_${instruction} PROPERTIES CUDA_ARCHITECTURES "${ARGN}")
  hst_compile_options(hst_${instruction})
  get_target_property(sources hst_cuda SOURCES)
  list(REMOVE_ITEM sources ${own})
  set_target_properties(hst_cuda PROPERTIES SOURCES "${sources};$<TARGET_OBJECTS:hst_${instruction}>")
endfunction()

set(targets hst_cuda hst_mma)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.6)
  hst_kernels_apart(wgmma 90a-real)
  list(APPEND targets hst_wgmma)
else()
  message(STATUS "hst: leaving out the faster tensor kernels for Hopper, which need CUDA 12.6")
  get_target_property(sources hst_cuda SOURCES)
  list(FILTER sources EXCLUDE REGEX "_wgmma\\.cu$")
  set_target_properties(hst_cuda PROPERTIES SOURCES "${sources}")
endif()
set(from_ampere ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM from_ampere REPLACE "^7.-real$" 80-real)
list(TRANSFORM from_ampere REPLACE "^7.(-virtual)?$" 80-virtual)
list(REMOVE_DUPLICATES from_ampere)
hst_kernels_apart(mma ${from_ampere})

foreach(target ${targets})
  target_link_libraries(${target} PUBLIC hst::filters PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -Xfatbin=-compress-all>)
  target_compile_definitions(${target} PRIVATE HST_WGMMA=$<TARGET_EXISTS:hst_wgmma>)
endforeach()

find_path(HST_NVTX_FOLDER nvtx3/nvToolsExt.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(NOT HST_NVTX_FOLDER)
  message(STATUS "hst: leaving out the ranges for profilers, since this toolkit lacks NVTX")
endif()
# The folder is where to look for cuFFT if the system's loader does not find it.
target_compile_definitions(hst_cuda PRIVATE HST_NVTX=$<BOOL:${HST_NVTX_FOLDER}>
  HST_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
