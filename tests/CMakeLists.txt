find_package(Catch2 REQUIRED)
find_package(ZLIB REQUIRED)

# Tests take longer to optimise than to run.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(hst_test_support STATIC ${sources})
hst_compile_options(hst_test_support)
target_link_libraries(hst_test_support PUBLIC hst::engine Catch2::Catch2WithMain)

# One program a layer. The tests of filters/ run on every back end, so they are the tests of cuda/ too.
foreach(layer filters engine io)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(test-${layer} ${sources})
  hst_compile_options(test-${layer})
  target_link_libraries(test-${layer} PRIVATE hst_test_support hst::${layer})
  if(layer STREQUAL "engine")
    target_link_libraries(test-engine PRIVATE hst::c)
  endif()
  add_test(NAME ${layer}-cpu COMMAND test-${layer} ~[data])
  set_tests_properties(${layer}-cpu PROPERTIES ENVIRONMENT HST_TEST_DEVICE=cpu)
  add_test(NAME ${layer}-cuda COMMAND test-${layer} $<IF:$<STREQUAL:${layer},io>,[device],~[data]>)
  set_tests_properties(${layer}-cuda PROPERTIES ENVIRONMENT HST_TEST_DEVICE=cuda SKIP_RETURN_CODE 77)
endforeach()
target_link_libraries(test-io PRIVATE ZLIB::ZLIB)
add_test(NAME io-real-scans COMMAND test-io [data])
set_tests_properties(io-real-scans PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")

# For tools/nightly: the programs of each release, built against this build as installed, in bin/released/.
set(released ${CMAKE_CURRENT_BINARY_DIR}/released)
add_custom_target(released-programs
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${released}/prefix
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/released -B ${released}/build -G ${CMAKE_GENERATOR}
    -DCMAKE_PREFIX_PATH=${released}/prefix -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/released
  COMMAND ${CMAKE_COMMAND} --build ${released}/build)
