# Programs that were written against a release, built against the installed hst of today. They are never edited.
cmake_minimum_required(VERSION 3.25)
project(hst_released LANGUAGES C CXX)
find_package(hst REQUIRED COMPONENTS c engine io)
enable_testing()

file(GLOB header_lists */headers.txt)
foreach(header_list ${header_lists})
  cmake_path(GET header_list PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)

  file(GLOB programs ${folder}/examples/*.c ${folder}/examples/*.cpp ${folder}/*.cpp)
  foreach(program ${programs})
    cmake_path(GET program FILENAME name)
    add_executable(${release}-${name} ${program})
    if(name MATCHES "\\.c$")
      target_link_libraries(${release}-${name} PRIVATE hst::c m)
    else()
      target_link_libraries(${release}-${name} PRIVATE hst::io)
    endif()
    # Only the example of files takes these.
    add_test(NAME ${release}-${name} COMMAND ${release}-${name} ${SCAN} ${release}.h5)
  endforeach()

  # Each header that the release installed still compiles by itself.
  file(STRINGS ${header_list} headers)
  foreach(header ${headers})
    file(CONFIGURE OUTPUT ${release}/${header}.cpp CONTENT "#include <${header}>\n")
    list(APPEND header_users ${CMAKE_CURRENT_BINARY_DIR}/${release}/${header}.cpp)
  endforeach()
endforeach()

add_library(headers OBJECT ${header_users})
target_link_libraries(headers PRIVATE hst::io)
