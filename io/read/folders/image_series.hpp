// Image files, grouped into series by their names.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/read/input/pattern.hpp"

namespace hst {

struct NumberedFile {
  std::string path;
  std::vector<long double> numbers;  // All that its name has.
  long double count = 0;             // The counter's value.
  Index exposure = 0;                // Among the files with that value.
  Index missing_before = 0;          // Steps of the counter that are left out since the previous file.
};

// Files of one folder whose names differ only in their numbers, and in which no counter restarts.
struct ImageSeries {
  std::string pattern;              // As a user would give it, with # for the counter.
  std::string name;                 // The path with # for each number and no ending.
  std::vector<NumberedFile> files;  // In the counter's order.

  // `even` steps by more or less than one, as angles do. `whole` numbers have no step that holds.
  enum class Counter { none, whole, even, ones };
  Counter counter = Counter::none;
  Index padded_digits = 0;        // The counter's width, if it has leading zeros.
  Index exposures = 1;            // Files for each value of the counter.
  std::string problem;            // Why the order of its files is not known.
  bool has_two_counters = false;  // Then not even a range settles the problem.
  std::string warning;            // Why it may be wrong.

  const std::string& first() const { return files.front().path; }
};

// `is_stack` tells whether a file has many pages. The series come in the order of their first files in `files`.
std::vector<ImageSeries> group_into_series(const std::vector<ListedFile>& files,
                                           const std::function<bool(const std::string&)>& is_stack);

// Several series as one, in the natural order of their names.
ImageSeries joined_by_name(const std::vector<ImageSeries>& series);

// The files in the ranges of the pattern `text`, which has matched these series.
ImageSeries pick_ranges(const std::vector<ImageSeries>& matched, const std::string& text);

}  // namespace hst
