# Puts the files of page/ into hst-view, and links its server.
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*.html ${CMAKE_CURRENT_LIST_DIR}/page/*.css
  ${CMAKE_CURRENT_LIST_DIR}/page/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(page_entries "")
foreach(file ${page_files})
  cmake_path(GET file FILENAME name)
  file(READ ${file} content)
  string(APPEND page_entries "      {\"${name}\", R\"page(${content})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.cpp @ONLY CONTENT [[
#include "tools/view/page_files.hpp"

std::span<const hst::view::PageFile> hst::view::page_files() {
  static constexpr PageFile files[] = {
@page_entries@  };
  return files;
}
]])
target_sources(hst-view PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
# Before glibc 2.34, its look-up of names needs anl.
target_link_libraries(hst-view PRIVATE $<IF:$<TARGET_EXISTS:httplib::httplib>,httplib::httplib,PkgConfig::httplib> anl)
# These let the loops over a picture's pixels vectorise.
target_compile_options(hst-view PRIVATE -fno-trapping-math -fopenmp-simd)
