// Folders for tests.
#pragma once

#include <optional>
#include <string>

namespace hst::test {

// An empty folder that goes with its owner.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// A file below the folder that HST_TEST_DATA names. Without one, it says that the test is skipped.
std::optional<std::string> real_data(const std::string& name);

}  // namespace hst::test
