find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(Iconv REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libdeflate liblz4 libzstd blosc>=1.16)

hst_layer(io)
target_include_directories(hst_io PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(hst_io
  PUBLIC hst::engine HDF5::HDF5 fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Iconv::Iconv PNG::PNG TIFF::TIFF tomlplusplus::tomlplusplus PkgConfig::codecs)
