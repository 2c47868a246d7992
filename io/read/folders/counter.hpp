// Which of the numbers in a group of names counts the files.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hst/index.hpp"

namespace hst {

struct SplitName {
  std::string path;
  std::string name;             // Without its folder. The first file of rec.tif, rec@0001.tif has rec@0000.tif here.
  std::vector<Range> numbers;   // Places in `name`.
  std::optional<Index> marked;  // The number that a pattern calls the counter.
};

// The values of one number through all names of a group.
struct NumberColumn {
  Index number = 0;
  bool takes_next = false;  // The next number holds its decimals.
  std::vector<long double> values;
  bool is_whole = true;              // Neither an angle nor a decimal.
  bool numbers_scans = false;        // It tells scans apart, as in scan1 and scan2.
  bool may_count_exposures = false;  // It ends the name, starts at 0 or 1, and no word calls it something else.
  Index padded_digits = 0, min_digits = 0;
  Index distinct = 0, ones = 0;  // `ones` counts the steps of 1 between its sorted values.
  long double step = 0;          // If most steps are this one, and the others its multiples.

  bool is_unique() const { return distinct == std::ssize(values); }
  bool counts_in_ones() const { return is_whole && step == 1; }
};

// The names have the same words. A number such as 1.0007 gives two columns where it is no decimal.
std::vector<NumberColumn> columns_of(std::span<const SplitName> names);

// At most one of the first two is set. With neither, the files are in the order of all their numbers.
struct CounterChoice {
  const NumberColumn* counter = nullptr;
  const NumberColumn* divider = nullptr;    // Each of its values has a series of its own.
  const NumberColumn* rival = nullptr;      // It counts as well as the counter, in another order.
  const NumberColumn* runner_up = nullptr;  // Nearly so.
  const NumberColumn* exposure = nullptr;   // It counts the files that share a value of the counter.
  const NumberColumn* section = nullptr;    // It goes up a few times along the counter, as the number of a scan would.
};
CounterChoice choose_counter(const std::vector<NumberColumn>& columns, std::optional<Index> marked);

// Positions in ascending order of the columns' values, by the first column first.
std::vector<Index> order_by(const std::vector<const NumberColumn*>& columns, Index count);

}  // namespace hst
