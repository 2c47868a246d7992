// What a look-up table integration takes and gives. docs/integration.md defines it.
#pragma once

#include <span>

#include "hst/index.hpp"

namespace hst {

struct TableEntry {
  std::int32_t index;  // row * columns + column
  float coefficient;
};

// Entry j of bin i is at i * length + j, or at j * bins + i.
enum class TableLayout { bin_major, entry_major };

// A caller's table, in host memory. Every bin has room for the same number of entries, and ends early at one whose
// index and coefficient are both 0 or less.
struct LookUpTable {
  std::span<const TableEntry> entries;
  Index bins = 0;
  TableLayout layout = TableLayout::bin_major;
};

// Each is [frame][bin], or null if it is not wanted.
struct Patterns {
  float* merged = nullptr;
  float* sum_data = nullptr;
  float* sum_count = nullptr;
  float* errors = nullptr;
};

}  // namespace hst
