// Any file is refused, or gives coefficients that read the same as an option.
#include <cstdint>
#include <cstdlib>

#include "engine/settings/values.hpp"
#include "hst/error.hpp"
#include "io/read/input/lens_file.hpp"
#include "tests/fuzz/file_of.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hst::Distortion lens;
  try {
    lens = hst::read_lens_file(hst::test::file_of({reinterpret_cast<const char*>(data), size}));
  } catch (const hst::Error&) {
    return 0;
  }
  if (hst::parse_distortion(hst::to_text(lens)).factors != lens.factors) std::abort();
  return 0;
}
