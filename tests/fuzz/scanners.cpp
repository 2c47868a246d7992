// Any file, as a scanner's keys or as its table of frames, gives finite numbers or is refused with an Error.
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "hst/error.hpp"
#include "io/read/input/frame_table.hpp"
#include "io/read/input/ini_file.hpp"
#include "tests/fuzz/file_of.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string file = hst::test::file_of({reinterpret_cast<const char*>(data), size});
  try {
    const hst::IniValue value = hst::IniFile(file).value("CT", "NumberImages").times(1e3);
    if (!std::isfinite(value.number().value_or(0)) || !value.fault().starts_with(file)) std::abort();
    const hst::FrameTable table(file, " \t:;");
    for (const auto& [frame, angle] : table.column(table.column_headed("RotPos").value_or(1)))
      if (frame < 0 || !std::isfinite(angle)) std::abort();
  } catch (const hst::Error&) {
    return 0;
  }
  return 0;
}
