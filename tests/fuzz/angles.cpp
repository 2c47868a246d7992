// Any file is a list of finite angles or is refused, and a list that is written out plainly reads the same.
#include "io/read/input/angles.hpp"

#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "hst/error.hpp"
#include "tests/fuzz/file_of.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<double> degrees;
  try {
    std::vector<std::string> warnings;
    degrees = hst::to_degrees(hst::read_angle_list(hst::test::file_of({reinterpret_cast<const char*>(data), size})),
                              warnings);
  } catch (const hst::Error&) {
    return 0;
  }
  std::string plain;
  for (const double angle : degrees) {
    if (!std::isfinite(angle)) std::abort();
    plain += hst::concat(angle, '\n');
  }
  if (hst::read_angle_list(hst::test::file_of(plain)).values != degrees) std::abort();
  return 0;
}
