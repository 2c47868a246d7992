# cmake -B build -DCMAKE_PREFIX_PATH=WHERE_HST_IS_INSTALLED && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(hst_examples LANGUAGES C CXX)

set(HST_GIT_URL "" CACHE STRING "Build hst from this repository, in place of an installed one")
set(HST_GIT_TAG main CACHE STRING "Its branch, tag or commit")
if(HST_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(hst GIT_REPOSITORY ${HST_GIT_URL} GIT_TAG ${HST_GIT_TAG})
  FetchContent_MakeAvailable(hst)
else()
  find_package(hst REQUIRED COMPONENTS c engine OPTIONAL_COMPONENTS io)
endif()

enable_testing()

foreach(name reconstruct detector)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE hst::engine)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(reconstruct_c reconstruct.c)
target_link_libraries(reconstruct_c PRIVATE hst::c m)
add_test(NAME reconstruct_c COMMAND reconstruct_c)

if(TARGET hst::io)
  add_executable(files files.cpp)
  target_link_libraries(files PRIVATE hst::io)
endif()
