hst_layer(engine EXCLUDE ^c_api/)
target_include_directories(hst_engine PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(hst_engine PUBLIC hst::filters PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(hst_engine PRIVATE
  HST_VERSION="${PROJECT_VERSION}" HST_FILTER2=$<BOOL:${HST_FILTER2}> HST_WITH_CUDA=$<BOOL:${HST_WITH_CUDA}>)
if(HST_WITH_CUDA)
  target_link_libraries(hst_engine PRIVATE hst::cuda)
endif()

# libhst.so holds the engine, and exports the C interface alone. Its SOVERSION rises only if that interface breaks.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map)
add_library(hst_c SHARED c_api/c_api.cpp)
add_library(hst::c ALIAS hst_c)
hst_compile_options(hst_c)
target_include_directories(hst_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(hst_c PRIVATE hst::engine)
target_link_options(hst_c PRIVATE LINKER:--version-script=${exports})
if(NOT HST_INSTALL)
  set_target_properties(hst_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
set_target_properties(hst_c PROPERTIES
  OUTPUT_NAME hst EXPORT_NAME c VERSION 1.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} SOVERSION 1
  LINK_DEPENDS ${exports})
