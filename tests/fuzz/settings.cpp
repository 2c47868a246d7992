// Any text sets a setting or is refused as a wrong call, and what a setting prints sets it to the same again.
#include <cstdlib>

#include "engine/settings/table.hpp"
#include "hst/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const hst::Setting& setting = hst::settings_table()[data[0] % hst::settings_table().size()];
  hst::Settings settings{.dtype = hst::SampleType::uint16}, copy;  // So that --range is allowed.
  try {
    setting.set(settings, {reinterpret_cast<const char*>(data) + 1, size - 1});
    hst::validate(settings);
  } catch (const hst::UsageError&) {
    return 0;
  }
  setting.set(copy, setting.get(settings));
  if (setting.get(copy) != setting.get(settings)) std::abort();
  return 0;
}
