# A project of its own, since libFuzzer needs clang: see the script beside this file.
cmake_minimum_required(VERSION 3.25)
project(hst_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(TIFF REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libdeflate liblz4 libzstd blosc)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
add_compile_options(-O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)
add_compile_definitions(HST_FILTER2=1 HST_VERSION="fuzz" _GLIBCXX_ASSERTIONS)
include_directories(${root} ${root}filters/include ${root}engine/include ${root}io/include)

# Only the decoders and parsers, so that neither HDF5 nor the kernels are built again.
set(sources
  filters/base/text.cpp
  engine/settings/parse.cpp engine/settings/values.cpp engine/settings/table.cpp engine/api/version.cpp
  io/base/config.cpp io/base/file.cpp io/base/json_text.cpp io/base/paths.cpp io/base/text_file.cpp io/images/poni.cpp
  io/read/input/angle_list.cpp io/read/input/angles.cpp io/read/input/names.cpp
  io/images/known_detectors.cpp io/read/input/angle_log.cpp io/read/input/pixel_list.cpp io/read/input/table_text.cpp
  io/read/input/name_parts.cpp io/read/input/pattern.cpp io/read/input/frame_table.cpp io/read/input/ini_file.cpp
  io/read/input/lens_file.cpp
  io/read/folders/counter.cpp io/read/folders/image_series.cpp io/read/folders/meaning.cpp
  io/read/storage/edf.cpp io/read/storage/fits.cpp io/read/storage/image_file.cpp io/read/storage/mosaic.cpp
  io/read/storage/plain_blocks.cpp io/read/storage/stack.cpp io/read/storage/tiff.cpp
  io/read/storage/tiff_description.cpp
  io/codecs/filters.cpp io/codecs/shuffle.cpp)
list(TRANSFORM sources PREPEND ${root})
add_library(parsers STATIC ${sources})
target_link_libraries(parsers TIFF::TIFF fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::codecs)

foreach(target angles chunks config descriptions edf fits lenses names patterns pixels poni scanners settings)
  add_executable(${target} ${target}.cpp)
  target_link_libraries(${target} parsers)
endforeach()
