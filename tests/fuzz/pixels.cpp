// Any file is a list of pixels within the frame or is refused, and a list that is written out plainly reads the same.
#include <cstdint>
#include <cstdlib>

#include "hst/error.hpp"
#include "io/read/input/pixel_list.hpp"
#include "tests/fuzz/file_of.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr hst::Index rows = 300, columns = 500;
  std::vector<hst::Index> pixels;
  try {
    pixels = hst::read_pixel_list(hst::test::file_of({reinterpret_cast<const char*>(data), size}), rows, columns);
  } catch (const hst::Error&) {
    return 0;
  }
  std::string plain;
  for (const hst::Index pixel : pixels) {
    if (pixel < 0 || pixel >= rows * columns) std::abort();
    plain += hst::concat(pixel / columns, ' ', pixel % columns, '\n');
  }
  if (hst::read_pixel_list(hst::test::file_of(plain), rows, columns) != pixels) std::abort();
  return 0;
}
