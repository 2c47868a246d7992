# Gives a back end the code of every per-pixel operation. Each header that lists some gets a source file of its own, so
# a new operation rebuilds no other. filters/device/pixel_op.hpp says how a header lists them.

# One source file for these headers, within hst_add_pixel_ops.
macro(hst_write_pixel_ops name)
  set(text "")
  foreach(header ${ARGN})
    cmake_path(GET header FILENAME file)
    if(back_FORMS AND EXISTS ${PROJECT_SOURCE_DIR}/${back_FORMS}/${file})
      set(header ${back_FORMS}/${file})
    endif()
    string(APPEND text "#include \"${header}\"\n")
  endforeach()
  string(APPEND text "#include \"${back_RUNNER}\"\nnamespace ${back_SPACE} {\n")
  foreach(header ${ARGN})
    set(ops ${ops_in_${header}})
    string(APPEND text "KernelList<${back_QUEUE}> kernels_of_${ops}() { return kernels_of(${ops}{}); }\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/${name}${back_SUFFIX} CONTENT "${text}}\n")
  target_sources(${target} PRIVATE ${folder}/${name}${back_SUFFIX})
endmacro()

# RUNNER defines kernels_of() in the namespace SPACE, and OPERATIONS declares its map(). A header in the folder FORMS
# stands in for the header of the same name.
function(hst_add_pixel_ops target)
  cmake_parse_arguments(PARSE_ARGV 1 back "" "SPACE;QUEUE;RUNNER;OPERATIONS;SUFFIX;FORMS" "")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/pixel_ops)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/filters/*.hpp)
  foreach(header ${headers})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
    file(READ ${PROJECT_SOURCE_DIR}/${header} text)
    if(text MATCHES "\nusing ([A-Za-z0-9]+) =[ \n]+PixelOps<")
      set(ops_in_${header} ${CMAKE_MATCH_1})
      list(APPEND with_ops ${header})
      string(APPEND declarations "KernelList<${back_QUEUE}> kernels_of_${CMAKE_MATCH_1}();\n")
      string(APPEND calls "kernels_of_${CMAKE_MATCH_1}(), ")
    endif()
  endforeach()

  hst_files_to_unite(united ${target}_ops ${with_ops})
  if(united)
    hst_write_pixel_ops(united ${united})
    list(REMOVE_ITEM with_ops ${united})
  endif()
  foreach(alone ${with_ops})
    hst_write_pixel_ops(${ops_in_${alone}} ${alone})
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
