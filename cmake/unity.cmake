# Most of a small file's time goes into the headers that it includes, so HST_UNITY compiles files in groups. Their
# private names must therefore differ within a library or a command.

# Those of the files that may be grouped: the ones that were there when the build folder was made. A file that is
# added later is compiled by itself, and so rebuilds no other.
function(hst_files_to_unite result key)
  if(NOT DEFINED CACHE{hst_first_files_${key}})
    set(hst_first_files_${key} "${ARGN}" CACHE INTERNAL "")
  endif()
  set(united "")
  foreach(file ${ARGN})
    if(HST_UNITY AND file IN_LIST hst_first_files_${key})
      list(APPEND united ${file})
    endif()
  endforeach()
  set(${result} ${united} PARENT_SCOPE)
endfunction()

function(hst_unite_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${HST_UNITY} UNITY_BUILD_MODE GROUP)
  if(HST_UNITY)
    # A file's names would seem to hide those of the files before it.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-shadow>)
  endif()
  get_target_property(sources ${target} SOURCES)
  # The CPU's kernels gain nothing, and the compiler is to see each as it was tuned.
  list(FILTER sources EXCLUDE REGEX "\\.cu$|/filters/cpu/[^/]*$")
  hst_files_to_unite(sources ${target} ${sources})
  foreach(source ${sources})
    # io is the largest, and two groups let it use two cores.
    set(group all)
    if(source MATCHES "/io/(read|codecs|hdf5)/")
      set(group reading)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
