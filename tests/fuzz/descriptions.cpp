// Any description of a TIFF gives counts that cannot overflow, or is refused.
#include <cstdint>
#include <cstdlib>

#include "hst/error.hpp"
#include "hst/source.hpp"
#include "io/read/storage/tiff_description.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  for (const std::string& description :
       {text, "ImageJ=1\n" + text, "{\"shape\": [" + text + "]}", "shape=(" + text, "<OME><Pixels " + text + "</OME>"})
    try {
      const hst::DescribedPlanes planes = hst::described_planes(description, 1, 2);
      if (planes.count < 0 || planes.count > 2 * hst::max_projections || planes.in_set < 0) std::abort();
    } catch (const hst::UsageError&) {
    }
  return 0;
}
