// Any EDF file is read whole or is refused. The input is tried as a file, and as the first keys of a sound header.
#include <cstdint>
#include <string>

#include "tests/fuzz/read_image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  hst::test::read_image("{\n" + text);
  hst::test::read_image("{\n" + text +
                        "\nDim_1 = 3 ;\nDataType = SignedShort ;\nByteOrder = HighByteFirst ;\n}\n123456");
  return 0;
}
