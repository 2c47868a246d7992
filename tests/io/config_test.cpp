#include "io/base/config.hpp"

#include "engine/settings/table.hpp"
#include "io/base/paths.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test {
namespace {

TEST_CASE("config text gives back every setting", "[config]") {
  const ScratchFolder folder;
  const std::string text = GENERATE(as<std::string>(), "1.50", "007", "-0", "12", "true", "1e+06",
                                    "a \"b\" \\ c\n\t\x7f\x01", "x = 1 # 100% {} 断层 🦷");
  Settings settings{.flats = text, .center = 1e-7, .tilt_deg = -20.125, .overwrite = true, .memory_bytes = 1000000};
  find_setting("sweep").set(settings, "roll=-1:1:0.25");
  paths::replace_file(folder / "a.toml", config_text(settings));

  Settings read{.darks = "to be reset"};
  apply_config(folder / "a.toml", read);
  for (const Setting& setting : settings_table()) CHECK(setting.get(read) == setting.get(settings));
}

}  // namespace
}  // namespace hst::test
