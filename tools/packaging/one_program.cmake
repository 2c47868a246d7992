# For pip: joins the commands into one program, so that a wheel does not hold the code of every GPU once for each.
# The commands are object libraries here. The name that the program is called by picks one.
set(declarations "")
set(branches "")
foreach(command ${commands})
  string(MAKE_C_IDENTIFIER ${command}_main entry)
  string(REPLACE hst- "" folder ${command})
  set_source_files_properties(${folder}/main.cpp PROPERTIES COMPILE_DEFINITIONS main=${entry})
  string(APPEND declarations "int ${entry}(int argc, char** argv);\n")
  string(APPEND branches "  if (name == \"${command}\") return ${entry}(argc, argv);\n")
  configure_file(${CMAKE_CURRENT_LIST_DIR}/command.py scripts/${command} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/scripts/${command} DESTINATION ${SKBUILD_SCRIPTS_DIR})
endforeach()
file(CONFIGURE OUTPUT one_program.cpp @ONLY CONTENT [[
#include <cstdio>
#include <string_view>
@declarations@
int main(int argc, char** argv) {
  const std::string_view name = argv[0];
@branches@  std::fputs("error: call this program through hst-recon or another command\n", stderr);
  return 2;
}
]])
add_executable(hst-commands ${CMAKE_CURRENT_BINARY_DIR}/one_program.cpp)
target_link_libraries(hst-commands PRIVATE ${commands})
install(TARGETS hst-commands RUNTIME DESTINATION hst)
