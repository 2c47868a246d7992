// Any config file is applied or refused, and the settings, written out again, read the same.
#include "io/base/config.hpp"

#include <cstdlib>

#include "engine/settings/table.hpp"
#include "hst/error.hpp"
#include "tests/fuzz/file_of.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hst::Settings settings, copy;
  try {
    hst::apply_config(hst::test::file_of({reinterpret_cast<const char*>(data), size}), settings);
    hst::validate(settings);
  } catch (const hst::UsageError&) {
    return 0;
  }
  hst::apply_config(hst::test::file_of(hst::config_text(settings)), copy);
  if (hst::config_text(copy) != hst::config_text(settings)) std::abort();
  return 0;
}
