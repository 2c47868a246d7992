// Each line of the input is the name of a file. Every file lands in one series, and its counter never falls.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <set>

#include "engine/settings/parse.hpp"
#include "hst/text.hpp"
#include "io/read/folders/image_series.hpp"
#include "io/read/folders/meaning.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/input/names.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hst;
  std::set<std::string> paths;
  for (const std::string_view line : split({reinterpret_cast<const char*>(data), size}, '\n'))
    paths.insert(concat(line.substr(0, 250), ".tif"));
  std::vector<std::string> sorted(paths.begin(), paths.end());
  sort_naturally(sorted);
  std::vector<ListedFile> files;
  for (const std::string& path : sorted) files.push_back({path});

  const NameWords sample = words_in_name(sorted[0]);
  for (const ImageSeries& series :
       group_into_series(files, [](const std::string& file) { return file.size() % 2 == 0; })) {
    if (!std::ranges::is_sorted(series.files, {}, &NumberedFile::count)) std::abort();
    for (const NumberedFile& file : series.files)
      if (paths.erase(file.path) != 1 || file.missing_before < 0) std::abort();
    if (meaning_of(words_in_name(series.first()), sample).strangers < 0) std::abort();
  }
  if (!paths.empty()) std::abort();
  return 0;
}
