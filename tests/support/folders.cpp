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

bool has_real_data() {
  static const bool is_there = [] {
    const char* folder = std::getenv("HST_TEST_DATA");
    if (folder != nullptr && *folder != '\0') return true;
    std::puts("skipped: the tests on real scans, since HST_TEST_DATA is not set");
    return false;
  }();
  return is_there;
}

std::string real_data(const std::string& name) { return concat(std::getenv("HST_TEST_DATA"), '/', name); }

}  // namespace hst::test
