// A chain with its memory on a device.
#pragma once

#include "filters/stages/chain.hpp"
#include "filters/stages/correct.hpp"
#include "hst/any_view.hpp"

namespace hst {

// The rows that the first stage reads, on the device, with the same rows of their references.
struct RawBatch {
  AnyConstView values;
  View<const float> dark, beam;
  const FlatMix* mixes;                       // One for each projection.
  Range counted_rows;                         // Those in which replaced values count, from the batch's first.
  const std::int32_t* projections = nullptr;  // As in StageCall.
};

class ChainRunner {
 public:
  // For batches of up to this many projections and, in the order of ChainRows, rows. The chain must outlive it.
  ChainRunner(Arena& arena, const Chain& chain, Index projections, std::span<const Index> most_rows);

  // Gives the last of `rows`, as [projection][row][column], until the next call. It only joins the queue.
  View<float> run(const RawBatch& batch, const ChainRows& rows) const;

  // Raw values so far that were not finite or out of range. It waits for the device.
  Index replaced_values() const { return static_cast<Index>(backend_->download(replaced_, 1)[0]); }
  Index harmed_places() const { return static_cast<Index>(backend_->download(harmed_, 1)[0]); }

  // Memory that others may use between batches.
  const Allocation<float>& work() const { return work_[0]; }

 private:
  Backend* backend_;
  const Chain& chain_;
  Counter *replaced_, *harmed_;
  Allocation<float> work_[2];  // Stages pass a batch back and forth. The second is empty if all work in place.
  std::vector<Step> steps_;
};

}  // namespace hst
