# Gives a back end the code of every per-pixel operation. Each header that lists some gets a source file of its own, so
# a new or changed operation rebuilds no other. filters/device/pixel_op.hpp says how a header lists them.

# RUNNER defines kernels_of() in the namespace SPACE, and OPERATIONS declares its map(). A header in the folder FORMS
# stands in for the header of the same name.
function(hst_add_pixel_ops target)
  cmake_parse_arguments(PARSE_ARGV 1 back "" "SPACE;QUEUE;RUNNER;OPERATIONS;SUFFIX;FORMS" "")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/filters/*.hpp)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/pixel_ops)
  foreach(header ${headers})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
    file(READ ${PROJECT_SOURCE_DIR}/${header} text)
    if(NOT text MATCHES "\nusing ([A-Za-z0-9]+) =[ \n]+PixelOps<")
      continue()
    endif()
    set(ops ${CMAKE_MATCH_1})
    cmake_path(GET header FILENAME name)
    if(back_FORMS AND EXISTS ${PROJECT_SOURCE_DIR}/${back_FORMS}/${name})
      set(header ${back_FORMS}/${name})
    endif()
    set(function "KernelList<${back_QUEUE}> kernels_of_${ops}()")
    file(CONFIGURE OUTPUT ${folder}/${ops}${back_SUFFIX} @ONLY CONTENT [[
#include "@header@"
#include "@back_RUNNER@"
namespace @back_SPACE@ {
@function@ { return kernels_of(@ops@{}); }
}
]])
    target_sources(${target} PRIVATE ${folder}/${ops}${back_SUFFIX})
    string(APPEND declarations "${function};\n")
    string(APPEND calls "kernels_of_${ops}(), ")
  endforeach()

  file(CONFIGURE OUTPUT ${folder}/map.cpp @ONLY CONTENT [[
#include "@back_OPERATIONS@"
#include "filters/device/kernel_table.hpp"
namespace @back_SPACE@ {
@declarations@
void map(@back_QUEUE@& queue, const PixelJob& job) { run_kernel(queue, job, {@calls@}); }
}
]])
  target_sources(${target} PRIVATE ${folder}/map.cpp)
endfunction()
