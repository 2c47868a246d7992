# Headers that a release installed under another path. Programs may have included them, so each path still works.

# `extra` is text for names that the old header had and the new one lacks.
function(hst_forward_header old new)
  cmake_parse_arguments(PARSE_ARGV 2 forward "" EXTRA "")
  hst_install_header(${new})
  string(REGEX REPLACE "^hst/" "" new ${new})
  file(WRITE ${staged}/include/hst/${old} "#pragma once\n#include \"hst/${new}\"\n${forward_EXTRA}")
endfunction()

set(now_public
  engine/images/azimuthal engine/images/integrator engine/observer engine/report engine/settings engine/sink
  engine/source filters/base/any_view filters/base/error filters/base/index filters/base/sample_type filters/base/text
  filters/base/view filters/choices filters/integrate/diffraction filters/median/median filters/statistics)
if(HST_IO)
  list(APPEND now_public io/images/poni io/reconstruct_file)
endif()
foreach(old ${now_public})
  cmake_path(GET old FILENAME name)
  hst_forward_header(${old}.hpp hst/${name}.hpp)
endforeach()

foreach(name backend buffer pixel_op)
  hst_forward_header(filters/base/${name}.hpp filters/device/${name}.hpp)
endforeach()
hst_forward_header(engine/engine.hpp hst/reconstruct.hpp)
hst_forward_header(engine/images/relay.hpp filters/device/scratch_buffer.hpp
  EXTRA "namespace hst {\nusing Relay = ScratchBuffer;\n}\n")
