// Folders for tests.
#pragma once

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

// Whether HST_TEST_DATA names the folder of real scans. If not, it says once that their tests are skipped.
bool has_real_data();
// A file below that folder.
std::string real_data(const std::string& name);

}  // namespace hst::test
