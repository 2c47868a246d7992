// Patterns of image files, such as raw/tomo_*.tif[20:200].
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hst/index.hpp"

namespace hst {

struct ListedFile {
  std::string path;
  std::optional<Index> counter;  // Which of the numbers in its name a pattern marks with #.
};

class FilePattern {
 public:
  explicit FilePattern(const std::string& text);

  // Whether it has a wildcard or a range.
  bool is_pattern() const;
  bool has_ranges() const { return !ranges_.empty(); }
  // The folder of its files, unless that has wildcards too.
  std::optional<std::string> folder() const;

  // In natural order. A folder that matches gives its images. Refuses a pattern that matches nothing.
  std::vector<ListedFile> files() const;
  // Positions among `count` files, ascending and apart from each other. Refuses any beyond them.
  std::vector<Range> ranges(Index count) const;

  // Such as "tomo_20-200", to name an output.
  std::string stem() const;

 private:
  struct Ends {
    std::optional<Index> from, to;
  };
  static std::vector<Ends> parse_ranges(std::string_view text);
  std::optional<ListedFile> match(const std::string& name) const;

  std::string text_, folder_, name_;
  std::vector<Ends> ranges_;
};

// The pattern that matches only this text.
std::string escaped_for_pattern(std::string_view text);

}  // namespace hst
