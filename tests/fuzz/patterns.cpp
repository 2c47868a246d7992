// Any pattern picks files of a small folder, each at most once, or is refused. Its stem can name an output.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "hst/error.hpp"
#include "io/read/folders/image_series.hpp"

namespace {

struct Folder {
  std::string path = std::filesystem::temp_directory_path() / "hst-patterns-XXXXXX";

  Folder() {
    if (::mkdtemp(path.data()) == nullptr) std::abort();
    std::filesystem::create_directory(path + "/b");
    for (const char* name : {"a1.tif", "a2.tif", "a4.tif", "a1_-2.5.edf", "[#]", "b/1", "b/1_1.fits", "b/1_2.fits"})
      std::ofstream(path + '/' + name).put(' ');
  }
  ~Folder() { std::filesystem::remove_all(path); }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hst;
  static const Folder folder;
  const std::string_view typed(reinterpret_cast<const char*>(data), size);
  // It must stay within the folder, and no argument holds a zero.
  if (typed.find("..") != std::string_view::npos || typed.find('\0') != std::string_view::npos) return 0;
  const std::string text = concat(folder.path, "/*", typed);
  try {
    const FilePattern pattern(text);
    if (const std::string stem = pattern.stem(); stem.empty() || stem.find('/') != std::string::npos) std::abort();
    const auto series = group_into_series(pattern.files(), [](const std::string&) { return false; });
    std::set<std::string> picked;
    for (const NumberedFile& file : (pattern.has_ranges() ? pick_ranges(series, text) : series.at(0)).files)
      if (!std::filesystem::exists(file.path) || !picked.insert(file.path).second) std::abort();
    if (picked.empty()) std::abort();
  } catch (const Error&) {
  }
  return 0;
}
