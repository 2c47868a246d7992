#include "filters/sort.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "filters/base/sample_type.hpp"
#include "filters/cpu/operations.hpp"

namespace hst::cpu {
namespace {

// A value's bits, arranged so that they sort as integers, above its row.
std::uint64_t entry_of(float value, Index row) {
  const auto bits = same_bits<std::uint32_t>(value + 0.0F);  // Adding zero turns -0 into 0.
  return std::uint64_t{bits ^ (bits >> 31 != 0 ? 0xffffffffU : 0x80000000U)} << 32 | row;
}

// By the upper half alone, a byte at a time. A comparison sort would mispredict a branch at every step on noise.
void radix_sort(std::span<std::uint64_t> entries, std::span<std::uint64_t> spare) {
  for (int shift = 32; shift < 64; shift += 8) {
    std::array<std::uint32_t, 256> starts{};
    for (const std::uint64_t entry : entries) ++starts[entry >> shift & 255];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint64_t entry : entries) spare[starts[entry >> shift & 255]++] = entry;
    std::swap(entries, spare);
  }
}

}  // namespace

void sort_columns(Queue& queue, const SortJob& job) {
  constexpr Index columns_a_turn = 16;  // One cache line.
  const Shape shape = job.values.shape;
  const Index turns = ceil_div(shape.columns, columns_a_turn);
  queue.threads.for_each(shape.planes * turns, [&](Index turn, int) {
    const Index plane = turn / turns;
    const Range columns = Range{0, shape.columns}.piece(turn % turns, columns_a_turn);
    std::vector<std::uint64_t> entries(columns.size() * shape.rows), spare(shape.rows);
    std::vector<std::int32_t> ranks(entries.size());
    for (Index row = 0; row < shape.rows; ++row)
      for (Index j = 0; j < columns.size(); ++j)
        entries[j * shape.rows + row] = entry_of(job.values(plane, row, columns.begin + j), row);
    for (Index j = 0; j < columns.size(); ++j) {
      const std::span column = std::span(entries).subspan(j * shape.rows, shape.rows);
      radix_sort(column, spare);
      for (Index rank = 0; rank < shape.rows; ++rank)
        ranks[j * shape.rows + (column[rank] & 0xffffffffU)] = static_cast<std::int32_t>(rank);
    }
    for (Index row = 0; row < shape.rows; ++row)
      for (Index j = 0; j < columns.size(); ++j) {
        const auto key = static_cast<std::uint32_t>(entries[j * shape.rows + row] >> 32);
        job.sorted(plane, row, columns.begin + j) =
            same_bits<float>(key ^ (key >> 31 != 0 ? 0x80000000U : 0xffffffffU));
        job.ranks(plane, row, columns.begin + j) = ranks[j * shape.rows + row];
      }
  });
}

}  // namespace hst::cpu
