// Reads loads on many threads into a ring of slots on the device, as far ahead as there are free ones.
#pragma once

#include <optional>

#include "engine/run/projection_stages.hpp"
#include "filters/base/stopwatch.hpp"
#include "filters/base/worker_group.hpp"

namespace hst {

// Loads are numbered through the bands: all batches of the first, then those of the second.
class Loader {
 public:
  Loader(WorkerGroup& group, Backend& backend, const Source& source, const Job& job, const Plan& plan);

  // The work of one reading thread.
  void read_all(Backend& queue, std::byte* staging, StageTimes& times);

  Load wait_for(Index number);
  // Loads are released in order.
  void release();

 private:
  struct Piece {
    Index load;
    Range projections, rows;  // The first within its batch.
  };

  Range rows_of(Index load) const { return plan_.bands[load / plan_.batch_count()].rows; }
  std::byte* slot_of(Index load) const;
  std::vector<Piece> pieces_of(Index load) const;
  std::optional<Piece> take_piece();
  void copy_within_gpu(Backend& queue, const Piece& piece) const;

  WorkerGroup& group_;
  const Source& source_;
  std::optional<AnyConstView> on_gpu_;
  const Plan& plan_;
  Index row_bytes_, slot_bytes_, load_count_;
  std::vector<std::vector<Index>> batches_;  // As the scan numbers its projections.
  Buffer slots_;

  // Guarded by the group.
  std::vector<Piece> waiting_;     // Of the last load begun, from its end.
  std::vector<Index> unfinished_;  // Pieces, for each slot.
  Index begun_ = 0, released_ = 0;
};

}  // namespace hst
