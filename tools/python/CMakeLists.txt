find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC STABLE_ABI NB_SUPPRESS_WARNINGS module.cpp scans.cpp)
hst_compile_options(_native)
target_link_libraries(_native PRIVATE hst::io)
# Another module in the process, such as PyTorch, may have its own CUDA runtime.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
add_custom_command(TARGET _native POST_BUILD
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_keywords.py $<TARGET_FILE_DIR:_native>)
install(TARGETS _native LIBRARY DESTINATION hst)
install(FILES $<TARGET_FILE_DIR:_native>/_keywords.py DESTINATION hst)
