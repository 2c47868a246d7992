// The tables that scanners write beside a scan: some lines of headings, then a row that starts with each frame's
// number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hst/index.hpp"

namespace hst {

class FrameTable {
 public:
  // Refuses a file without rows, or with text among them.
  FrameTable(const std::string& file, std::string_view separators);

  std::optional<std::size_t> column_headed(std::string_view name) const;
  // By the frames' numbers. Of two rows for one frame, the later counts. Refuses a cell that is no number.
  std::map<Index, double> column(std::size_t position) const;

 private:
  std::vector<std::string> headings_;
  std::map<Index, std::vector<std::string>> rows_;
  std::string file_;
};

}  // namespace hst
