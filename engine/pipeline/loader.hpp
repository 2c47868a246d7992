// Reads loads on many threads into a ring of slots on the device, as far ahead as there are free ones.
#pragma once

#include <algorithm>
#include <functional>

#include "engine/job/plan.hpp"
#include "filters/base/stopwatch.hpp"
#include "filters/base/worker_group.hpp"
#include "hst/source.hpp"

namespace hst {

// A load is a batch of a band's rows, as the source stores them. Loads are numbered through the bands: the batches of
// the first, then those of the second.
struct LoadList {
  std::vector<Range> bands;  // The batches of each.
  std::function<Range(Index band, Index batch)> rows;
  std::vector<std::vector<Index>> batches;  // As the source numbers its projections.
};

class Loader {
 public:
  // A ring that is not staged must have pieces with room for a block of whole bands.
  Loader(WorkerGroup& group, const Source& source, LoadList list, const Ring& ring, std::byte* slots, bool to_gpu);

  // The work of one reading thread. `coded` is its room on the device, in a ring that decodes.
  void read_all(Backend& queue, std::byte* staging, std::byte* coded, StageTimes& times);

  // On the device, as [projection][row][column].
  AnyConstView wait_for(Index load);
  // Loads are released in order.
  void release();

 private:
  struct Piece {
    Index load;
    Range projections, rows;  // The first within its batch.
  };

  Index band_of(Index load) const { return std::ranges::upper_bound(band_ends_, load) - band_ends_.begin(); }
  Index batch_number(Index load) const { return list_.bands[band_of(load)].end - (band_ends_[band_of(load)] - load); }
  Range rows_of(Index load) const { return list_.rows(band_of(load), batch_number(load)); }
  const std::vector<Index>& batch_of(Index load) const { return list_.batches[batch_number(load)]; }
  AnyView slot_of(Index load) const;
  std::vector<Piece> pieces_of(Index load) const;
  std::optional<Piece> take_piece();
  void copy_within_gpu(Backend& queue, const Piece& piece) const;

  WorkerGroup& group_;
  const Source& source_;
  std::optional<AnyConstView> on_gpu_;
  LoadList list_;
  Ring ring_;
  std::byte* slots_;
  Index row_bytes_, load_count_ = 0;
  std::vector<Index> band_ends_;  // In loads.

  // Guarded by the group.
  std::vector<Piece> waiting_;     // Of the last load begun, from its end.
  std::vector<Index> unfinished_;  // Pieces, for each slot.
  Index begun_ = 0, released_ = 0;
};

}  // namespace hst
