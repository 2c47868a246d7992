// A spreadsheet with a row for each scan: its options going in, and how it went coming out.
#pragma once

#include "hst/report.hpp"
#include "tools/common/scan_list.hpp"

namespace hst {

// The rows of a CSV file with a column `scan` and one for each option, over the common settings. If scans are named,
// those are the list, and each row must be of one of them.
std::vector<ScanCall> read_scan_table(const std::string& path, const std::vector<std::string>& scans,
                                      const Settings& common);

// It is written anew after each scan, so an interrupted batch leaves one too.
class Summary {
 public:
  // Refuses a name that is not free, unless an earlier summary has it.
  explicit Summary(std::string path);

  // Makes the file, and its folder.
  void begin() const;
  void add(const ScanCall& call, const Report& report);
  void add_failure(const ScanCall& call, const std::string& why, double seconds);

 private:
  void add_row(const std::string& row);

  std::string path_, text_;
};

}  // namespace hst
