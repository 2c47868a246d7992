#include "filters/integrate/table.hpp"

#include <algorithm>
#include <numeric>

#include "hst/error.hpp"

namespace hst {
namespace {

using namespace integration;

void check_sizes(Index rows, Index columns, Index bins) {
  constexpr Index most = Index{1} << 30;
  if (rows < 1 || columns < 1 || rows > most || columns > most || rows * columns > 2 * most)
    throw UsageError(concat("integration takes frames of 1 to 2^31 pixels, not ", rows, " x ", columns));
  if (bins < 1 || bins > most) throw UsageError(concat("a table must have 1 to 2^30 bins, not ", bins));
}

// One tile's part of the table. For now, a segment's `partial` is its bin.
struct Piece {
  std::vector<Segment> segments;
  std::vector<std::uint16_t> places;
  std::vector<float> coefficients;
};

Piece piece_from(std::vector<Share>& shares) {
  std::ranges::stable_sort(shares, {}, &Share::bin);
  Piece piece;
  piece.places.resize(shares.size());
  piece.coefficients.resize(shares.size());
  std::ranges::transform(shares, piece.places.begin(), &Share::place);
  std::ranges::transform(shares, piece.coefficients.begin(), &Share::coefficient);
  for (Index begin = 0, end = 0; begin < std::ssize(shares); begin = end) {
    while (end < std::ssize(shares) && end - begin < longest_segment && shares[end].bin == shares[begin].bin) ++end;
    piece.segments.push_back({begin, static_cast<std::int32_t>(end - begin), shares[begin].bin});
  }
  // The segments of one warp then end at about the same time.
  std::ranges::stable_sort(piece.segments, std::greater{}, &Segment::length);
  return piece;
}

// Gives the partial sums of each bin neighbouring places.
void number_partials(IntegrationTable& table) {
  table.first_partials.assign(table.bins + 1, 0);
  for (const Segment& segment : table.segments) ++table.first_partials[segment.partial + 1];
  std::partial_sum(table.first_partials.begin(), table.first_partials.end(), table.first_partials.begin());
  std::vector<std::int32_t> next = table.first_partials;
  for (Segment& segment : table.segments) segment.partial = next[segment.partial]++;
}

}  // namespace

IntegrationTable integration::assemble_table(Index rows, Index columns, Index bins, ThreadPool& threads,
                                             const FindShares& find) {
  check_sizes(rows, columns, bins);
  const Index across = ceil_div(columns, tile_columns);
  const auto rows_of = [&](Index tile) { return Range{0, rows}.piece(tile / across, tile_rows); };
  const auto columns_of = [&](Index tile) { return Range{0, columns}.piece(tile % across, tile_columns); };
  std::vector<Piece> pieces(ceil_div(rows, tile_rows) * across);
  threads.for_each(std::ssize(pieces), [&](Index tile, int) {
    std::vector<Share> shares;
    find(rows_of(tile), columns_of(tile), shares);
    pieces[tile] = piece_from(shares);
  });

  IntegrationTable table{rows, columns, bins};
  Index entries = 0;
  for (const Piece& piece : pieces) entries += std::ssize(piece.places);
  table.places.reserve(entries);
  table.coefficients.reserve(entries);
  for (Index tile = 0; tile < std::ssize(pieces); ++tile) {
    const Piece piece = std::move(pieces[tile]);
    if (piece.segments.empty()) continue;
    const auto first_segment = narrow<std::int32_t>(std::ssize(table.segments));
    for (const Segment& segment : piece.segments)
      table.segments.push_back({std::ssize(table.places) + segment.first_entry, segment.length, segment.partial});
    table.tiles.push_back({static_cast<std::int32_t>(rows_of(tile).begin),
                           static_cast<std::int32_t>(columns_of(tile).begin), first_segment,
                           narrow<std::int32_t>(std::ssize(table.segments))});
    table.places.insert(table.places.end(), piece.places.begin(), piece.places.end());
    table.coefficients.insert(table.coefficients.end(), piece.coefficients.begin(), piece.coefficients.end());
  }
  number_partials(table);
  return table;
}

IntegrationTable convert_table(const LookUpTable& table, Index rows, Index columns) {
  check_sizes(rows, columns, table.bins);
  const Index length = std::ssize(table.entries) / table.bins, across = ceil_div(columns, tile_columns);
  if (length * table.bins != std::ssize(table.entries))
    throw UsageError(concat("a table of ", table.bins, " bins cannot have ", table.entries.size(),
                            " entries; fill up every bin to the same length"));

  std::vector<std::vector<Share>> of_tile(ceil_div(rows, tile_rows) * across);
  for (Index bin = 0; bin < table.bins; ++bin)
    for (Index j = 0; j < length; ++j) {
      const auto [index, coefficient] =
          table.entries[table.layout == TableLayout::bin_major ? bin * length + j : j * table.bins + bin];
      if (index <= 0 && coefficient <= 0) break;
      if (index < 0 || index >= rows * columns)
        throw UsageError(concat("entry ", j, " of bin ", bin, " of the table has the index ", index,
                                ", outside a frame of ", rows, " x ", columns, " pixels"));
      if (!is_finite(coefficient))
        throw UsageError(concat("entry ", j, " of bin ", bin, " of the table has the coefficient ", coefficient));
      const Index row = index / columns, column = index % columns;
      of_tile[row / tile_rows * across + column / tile_columns].push_back(
          {static_cast<std::int32_t>(bin),
           static_cast<std::uint16_t>(row % tile_rows * tile_pitch + column % tile_columns), coefficient});
    }
  ThreadPool caller_alone(1);
  return assemble_table(
      rows, columns, table.bins, caller_alone, [&](Range some_rows, Range some_columns, std::vector<Share>& shares) {
        shares = std::move(of_tile[some_rows.begin / tile_rows * across + some_columns.begin / tile_columns]);
      });
}

}  // namespace hst
