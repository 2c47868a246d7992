// Sorts a column in each lane of a vector, with a bitonic network: it has no branch to mispredict on noise.
#include "filters/device/sort.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/vectors.hpp"
#include "filters/median/samples.hpp"
#include "hst/sample_type.hpp"

namespace hst::cpu {
namespace {

constexpr Index columns_a_task = 16;  // One cache line.

// An entry is a value's bits, arranged to sort as an integer, above its row. With the marker on top it is a normal
// double that sorts the same way, and unlike 64-bit integers those have a minimum in every instruction set.
constexpr int row_bits = 29;
constexpr std::uint64_t marker = std::uint64_t{1} << (32 + row_bits);
constexpr double beyond_all = 4;

using Keys = medians::Keys<float>;

double entry_of(float value, Index row) {
  const std::uint64_t key = Keys::of(value + 0.0F);  // Adding zero turns -0 into 0.
  return same_bits<double>(marker | key << row_bits | row);
}
float value_in(double entry) {
  return Keys::sample(static_cast<Keys::Key>(same_bits<std::uint64_t>(entry) >> row_bits));
}
Index row_in(double entry) { return same_bits<Index>(entry) & ((Index{1} << row_bits) - 1); }

// Does log2(count) stages of the network at once, on runs of `span` rows. A merge's first stage is mirrored: it
// compares each row with the one as far from the other end. All comparisons then go one way, and leave the padding
// where it is.
template <int width, int count, bool mirrored>
void exchange(double* entries, Index rows, Index span) {
  using Doubles = typename VectorOf<double, width>::Type;
  const Index step = span / count;
  for (Index first = 0; first < rows; first += span)
    for (Index i = 0; i < step; ++i) {
      const auto place = [&](int k) {
        return entries + (first + k * step + (mirrored && k >= count / 2 ? step - 1 - i : i)) * width;
      };
      Doubles values[count];
#pragma GCC unroll 8
      for (int k = 0; k < count; ++k) std::memcpy(&values[k], place(k), sizeof(Doubles));
#pragma GCC unroll 3
      for (int gap = count / 2; gap > 0; gap /= 2)
#pragma GCC unroll 8
        for (int k = 0; k < count; ++k) {
          if ((k & gap) != 0) continue;
          const int other = mirrored && gap == count / 2 ? count - 1 - k : k + gap;
          const Doubles a = values[k], b = values[other];
          values[k] = a < b ? a : b;
          values[other] = b < a ? a : b;
        }
#pragma GCC unroll 8
      for (int k = 0; k < count; ++k) std::memcpy(place(k), &values[k], sizeof(Doubles));
    }
}

// `entries` is [row][width], padded to a power of two.
template <int width>
void sort_lanes(double* entries, Index rows) {
  for (int stages = 1; Index{1} << (stages - 1) < rows; ++stages) {
    const Index span = Index{1} << stages;
    const int first_stages = (stages - 1) % 3 + 1;
    if (first_stages == 1) exchange<width, 2, true>(entries, rows, span);
    if (first_stages == 2) exchange<width, 4, true>(entries, rows, span);
    if (first_stages == 3) exchange<width, 8, true>(entries, rows, span);
    for (Index rest = span >> first_stages; rest > 1; rest /= 8) exchange<width, 8, false>(entries, rows, rest);
  }
}

struct alignas(64) Line {
  double entries[8];
};

// One thread's, from task to task.
struct Room {
  std::vector<Line> lines;
  std::vector<std::int32_t> ranks;
};

// A copy of known length needs no call.
template <class T>
void copy_strip_row(const T* from, Index columns, T* to) {
  columns == columns_a_task ? std::memcpy(to, from, columns_a_task * sizeof(T))
                            : std::memcpy(to, from, columns * sizeof(T));
}

// The job has one plane, and the columns of one task.
template <int width>
void sort_strip(const SortJob& job, Room& room) {
  const auto [_, rows, columns] = job.values.shape;
  const Index padded = std::bit_ceil(static_cast<std::size_t>(rows)), groups = ceil_div(columns, width);
  room.lines.resize(ceil_div(groups * padded * width, 8));
  room.ranks.resize(rows * columns_a_task);
  const View<double> entries = dense_view(reinterpret_cast<double*>(room.lines.data()), {groups, padded, width});

  for (Index row = 0; row < rows; ++row) {
    fetch_ahead(job.values, row);
    float values[columns_a_task]{};
    copy_strip_row(job.values.row(0, row), columns, values);
    for (Index group = 0; group < groups; ++group)
      for (int j = 0; j < width; ++j) entries(group, row, j) = entry_of(values[group * width + j], row);
  }
  for (Index group = 0; group < groups; ++group) {
    std::fill(entries.row(group, rows), entries.row(group, padded), beyond_all);
    sort_lanes<width>(entries.row(group, 0), rows);
  }
  for (Index rank = 0; rank < rows; ++rank) {
    fetch_ahead(job.sorted, rank);
    float values[columns_a_task]{};
    for (Index group = 0; group < groups; ++group) {
      const double* sorted = entries.row(group, rank);
      for (int j = 0; j < width; ++j) values[group * width + j] = value_in(sorted[j]);
      for (int j = 0; j < width; ++j)
        room.ranks[row_in(sorted[j]) * columns_a_task + group * width + j] = static_cast<std::int32_t>(rank);
    }
    copy_strip_row(values, columns, job.sorted.row(0, rank));
  }
  for (Index row = 0; row < rows; ++row) {
    fetch_ahead(job.ranks, row);
    copy_strip_row(&room.ranks[row * columns_a_task], columns, job.ranks.row(0, row));
  }
}

}  // namespace

void sort_columns(Queue& queue, const SortJob& job) {
  const Shape shape = job.values.shape;
  if (shape.rows > Index{1} << row_bits) throw Error(concat("cannot sort columns of ", shape.rows, " values"));
  const Index tasks = ceil_div(shape.columns, columns_a_task);
  std::vector<Room> rooms(queue.threads.size());
  queue.for_each(shape.planes * tasks, [&](auto lanes, Index task, int thread) {
    const auto strip = [&](const auto& view) {
      return view.planes(Range{0, 1}.shifted(task / tasks))
          .columns(Range{0, shape.columns}.piece(task % tasks, columns_a_task));
    };
    sort_strip<lanes / 2>({strip(job.values), strip(job.sorted), strip(job.ranks)}, rooms[thread]);
  });
}

}  // namespace hst::cpu
