pkg_check_modules(eigen REQUIRED eigen3>=3.4)  # Only its headers, for single Fourier transforms on the host.

hst_layer(filters)
hst_add_pixel_ops(hst_filters SPACE hst::cpu QUEUE Queue RUNNER filters/cpu/map.hpp
  OPERATIONS filters/cpu/operations.hpp SUFFIX .cpp FORMS filters/cpu/rows)
target_include_directories(hst_filters PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(hst_filters PUBLIC cxx_std_20)
target_link_libraries(hst_filters PUBLIC Threads::Threads)
target_include_directories(hst_filters SYSTEM PRIVATE ${eigen_INCLUDE_DIRS})
# These let loops with comparisons and square roots vectorise. Unlike -ffast-math they keep NaN and Kahan sums intact.
target_compile_options(hst_filters PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=fast -fopenmp-simd)
