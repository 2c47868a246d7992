#include "tests/support/folders.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "hst/error.hpp"

namespace hst::test {

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "hst-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error("cannot create " + path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::optional<std::string> real_data(const std::string& name) {
  const char* folder = std::getenv("HST_TEST_DATA");
  if (folder != nullptr && *folder != '\0') return concat(folder, '/', name);
  std::printf("skipped: the test on %s, since HST_TEST_DATA is not set\n", name.c_str());
  return std::nullopt;
}

}  // namespace hst::test
