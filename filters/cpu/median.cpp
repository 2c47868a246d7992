// The median on the CPU, a tile a task.
#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/vectors.hpp"
#include "filters/median/large_windows.hpp"
#include "filters/median/small_windows.hpp"

namespace hst::cpu {
namespace {

using namespace medians;

constexpr int tile_rows = 16, tile_columns = 256;  // Multiples of every patch and vector.

// Calls `body(lanes)`, compiled for the instruction set. Each step of a tile is compiled on its own, so that the
// sample types and the networks do not multiply.
template <class Body>
void vectorised(Isa isa, const Body& body) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return run_avx512(body);
  if (isa == Isa::avx2) return run_avx2(body);
#endif
  run_baseline(body);
}

// Calls `body(i, place)` for `count` neighbours in a row, in a loop that vectorises where their keys are adjacent.
template <class Body>
void along_row(const KeyLayout& layout, int count, const Body& body) {
  if (layout.lines_are_columns) {
    for (int i = 0, pitch = layout.pitch(); i < count; ++i) body(i, i * pitch);
  } else {
    for (int i = 0; i < count; ++i) body(i, i);
  }
}

// True if a sample is absent.
template <class T>
bool load_keys(const MedianJob& job, const Tile& tile, const KeyLayout& layout, std::uint32_t* keys) {
  const int left = tile.left - layout.window_columns / 2, columns = tile.columns + layout.window_columns - 1;
  int absent_count = 0;
  for (int row = 0; row < tile.rows + layout.window_rows - 1; ++row) {
    const int y = tile.top + row - layout.window_rows / 2;
    const int source_row = source_position(y, static_cast<int>(job.in.shape.rows), job.filter.edges);
    const int begin = std::max(0, -left);
    const int end = source_row < 0 ? begin : std::min<int>(columns, job.in.shape.columns - left);
    const T* from = job.in.as<T>().row(tile.plane, std::max(source_row, 0)) + (left + begin);
    along_row(layout, end - begin, [&, to = keys + layout.place(row, begin)](int i, int place) {
      to[place] = short_key<T>({from[i], !is_nan(from[i])});
      absent_count += is_nan(from[i]) ? 1 : 0;
    });
    for (int column = begin > 0 ? 0 : end; column < columns; column = column + 1 == begin ? end : column + 1) {
      const Sample<T> sample = sample_at<T>(job, tile.plane, y, left + column);
      keys[layout.place(row, column)] = short_key(sample);
      absent_count += sample.present ? 0 : 1;
    }
  }
  return absent_count > 0;
}

template <class Network, int lanes>
void run_network(const MedianFilter& filter, const Tile& tile, const std::uint32_t* keys, std::uint32_t* results) {
  using Value = typename VectorOf<std::uint32_t, lanes>::Type;
  const KeyLayout layout = Network::layout(filter, tile_rows, tile_columns);
  const int lines = layout.lines_are_columns ? tile.columns : tile.rows;
  const int width = layout.lines_are_columns ? tile.rows : tile.columns;
  for (int line = 0; line < lines; line += Network::patch)
    for (int lane = 0; lane < width; lane += lanes) {
      const int first = line * layout.pitch() + lane;
      const auto load = [from = keys + first](int offset) {
        Value value;
        std::memcpy(&value, from + offset, sizeof value);
        return value;
      };
      Value patch[Network::patch];
      Network::run(layout, load, patch);
      for (Index i = 0; i < Network::patch; ++i)
        std::memcpy(results + first + i * layout.pitch(), &patch[i], sizeof(Value));
    }
}

template <class T>
void store_medians(const MedianJob& job, const Tile& tile, const KeyLayout& layout, const std::uint32_t* results) {
  const Choice<T> choice(job.filter);
  for (int row = 0; row < tile.rows; ++row) {
    const T* in = &job.in.as<T>()(tile.plane, tile.top + row, tile.left);
    T* out = &job.out.as<T>()(tile.plane, tile.top + row, tile.left);
    along_row(layout, tile.columns, [=, from = results + layout.place(row, 0)](int i, int place) {
      out[i] = choice(in[i], Keys<T>::sample(from[place]));
    });
  }
}

using RunNetwork = std::function<void(const Tile&, const std::uint32_t* keys, std::uint32_t* results)>;

template <class T>
void filter_by_network(Queue& queue, const MedianJob& job, const KeyLayout& layout, const RunNetwork& network) {
  const Tiling tiling(job.in.shape, tile_rows, tile_columns);
  const Range tiles{0, tiling.count()};
  constexpr Index tiles_a_task = 8;
  queue.threads.for_each(ceil_div(tiles.size(), tiles_a_task), [&](Index task, int) {
    std::vector<std::uint32_t> keys(layout.key_count()), results(layout.median_count());
    const Range mine = tiles.piece(task, tiles_a_task);
    for (Index number = mine.begin; number < mine.end; ++number) {
      const Tile tile = tiling[number];
      bool incomplete = false;
      vectorised(queue.isa, [&](auto) { incomplete = load_keys<T>(job, tile, layout, keys.data()); });
      network(tile, keys.data(), results.data());
      for (int row = 0; incomplete && row < tile.rows; ++row)
        for (int column = 0; column < tile.columns; ++column) {
          const int place = layout.place(row, column);
          results[place] = median_of_present(&keys[place], layout, results[place]);
        }
      vectorised(queue.isa, [&](auto) { store_medians<T>(job, tile, layout, results.data()); });
    }
  });
}

// One thread's means to rank a tile.
class Ranking {
 public:
  void rank(const RankedTile& tile, Index key_bytes) {
    const int lanes = tile.lanes();
    entries_.clear();
    for (int line = 0; line < tile.lines(); ++line)
      for (int lane = 0; lane < lanes; ++lane)
        if (const auto key = tile.key(line, lane); key.present)
          entries_.push_back({key.value, RankedTile::place(line, lane)});
    for (int byte = 0; byte < key_bytes; ++byte) sort_by_byte(8 * byte);

    ranks_.assign(Index{tile.lines()} * lanes, absent);
    places_.resize(entries_.size());
    for (int rank = 0; rank < std::ssize(entries_); ++rank) {
      const std::uint16_t place = places_[rank] = entries_[rank].place;
      ranks_[(place >> 8) * lanes + (place & 255)] = rank;
    }
  }
  const std::uint16_t* ranks() const { return ranks_.data(); }
  const std::uint16_t* places() const { return places_.data(); }

 private:
  struct Entry {
    std::uint64_t key;
    std::uint16_t place;
  };

  void sort_by_byte(int shift) {
    std::array<int, 256> starts{};
    for (const Entry& entry : entries_) ++starts[entry.key >> shift & 255];
    if (std::ranges::count(starts, 0) >= 255) return;
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    spare_.resize(entries_.size());
    for (const Entry& entry : entries_) spare_[starts[entry.key >> shift & 255]++] = entry;
    entries_.swap(spare_);
  }

  std::vector<Entry> entries_, spare_;
  std::vector<std::uint16_t> ranks_, places_;
};

void filter_by_rank(Queue& queue, const MedianJob& job) {
  // A larger tile sorts less margin, but makes the walk from one median to the next longer.
  const auto outputs_for = [](int side) { return std::min(4 * side, std::max(32, side + side / 2)); };
  static_assert(max_median_side * 5 / 2 <= max_ranked_side);
  const auto [width, length] = std::minmax(job.filter.rows, job.filter.columns);
  const Tiling tiling = ranked_tiling(job, outputs_for(length), outputs_for(width));
  std::vector<Ranking> rankings(queue.threads.size());
  queue.threads.for_each(tiling.count(), [&](Index task, int thread) {
    const RankedTile tile(job, tiling[task]);
    Ranking ranking = std::move(rankings[thread]);  // Neighbours in the list would share cache lines.
    ranking.rank(tile, sample_bytes(job.in.type));
    vectorised(queue.isa, [&](auto) {
      for (int lane = 0; lane < tile.output_lanes(); ++lane)
        tile.slide(ranking.ranks(), ranking.places(), lane, 0, tile.output_lines());
    });
    rankings[thread] = std::move(ranking);
  });
}

}  // namespace

void median(Queue& queue, const MedianJob& job) {
  validate(job);
  if (job.in.shape.size() == 0) return;
  KeyLayout layout{};
  RunNetwork network;
  const bool has_network = visit_network(job, [&]<class Network>(Network) {
    layout = Network::layout(job.filter, tile_rows, tile_columns);
    network = [&](const Tile& tile, const std::uint32_t* keys, std::uint32_t* results) {
      vectorised(queue.isa,
                 [&](auto lanes) { run_network<Network, decltype(lanes)::value>(job.filter, tile, keys, results); });
    };
  });
  if (!has_network) return filter_by_rank(queue, job);
  visit_type(job.in.type, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 4) filter_by_network<T>(queue, job, layout, network);
  });
}

}  // namespace hst::cpu
