hst_layer(cuda)
hst_add_pixel_ops(hst_cuda SPACE hst::gpu QUEUE Stream RUNNER cuda/stages/map.cuh
  OPERATIONS cuda/runtime/operations.hpp SUFFIX .cu)

# wgmma exists on compute capability 9.0 alone, so its kernel is built for that, whatever the rest is built for.
set(hopper_source ${CMAKE_CURRENT_SOURCE_DIR}/project/tensor_wgmma.cu)
get_target_property(sources hst_cuda SOURCES)
list(REMOVE_ITEM sources ${hopper_source})
add_library(hst_cuda_hopper OBJECT ${hopper_source})
set_target_properties(hst_cuda_hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)
hst_compile_options(hst_cuda_hopper)
set_target_properties(hst_cuda PROPERTIES SOURCES "${sources};$<TARGET_OBJECTS:hst_cuda_hopper>")

foreach(target hst_cuda hst_cuda_hopper)
  target_link_libraries(${target} PUBLIC hst::filters PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -Xfatbin=-compress-all>)
endforeach()
# Where to look for cuFFT if the system's loader does not find it.
target_compile_definitions(hst_cuda PRIVATE HST_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
