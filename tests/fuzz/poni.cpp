// Any lines, alone or after those that a calibration needs, are read or refused with an Error.
#include "hst/poni.hpp"

#include "hst/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view lines(reinterpret_cast<const char*>(data), size);
  constexpr std::string_view place = "Distance: 1\nPoni1: 0\nPoni2: 0\nRot1: 0\nRot2: 0\nRot3: 0\n";
  for (const std::string& text : {hst::concat(lines), hst::concat(place, lines),
                                  hst::concat(place, "poni_version: 3\nDetector_config: ", lines)}) {
    try {
      hst::calibration_for(hst::parse_poni(text, "a.poni"), 1024, 1024);
    } catch (const hst::Error&) {
      continue;
    }
  }
  return 0;
}
