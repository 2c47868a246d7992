// Any FITS file is read whole or is refused. Each line of the input is a card, and a form feed opens another unit.
#include <cstdint>
#include <string>

#include "engine/settings/parse.hpp"
#include "tests/fuzz/read_image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string file;
  for (const std::string_view unit : hst::split({reinterpret_cast<const char*>(data), size}, '\f')) {
    const std::string cards = hst::concat(file.empty() ? "SIMPLE  = T\n" : "XTENSION= 'IMAGE'\n", unit,
                                          "\nBITPIX  = 16\nNAXIS   = 2\nNAXIS1  = 3\nNAXIS2  = 2\nEND");
    for (const std::string_view card : hst::split(cards, '\n')) {
      file += card;
      file.resize(hst::round_up(std::ssize(file), 80), ' ');
    }
    file.resize(hst::round_up(std::ssize(file), 2880) + 2880, ' ');
  }
  hst::test::read_image(file);
  hst::test::read_image(std::string_view(file).substr(0, file.size() - size % 2880));
  return 0;
}
