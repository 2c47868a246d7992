// Flats and darks, averaged and ready for the correction.
#pragma once

#include "filters/stages/chain_runner.hpp"
#include "hst/observer.hpp"
#include "hst/source.hpp"

namespace hst {

class References {
 public:
  // Room for these rows. Other input than counts needs none, and gets neutral ones.
  References(Arena& arena, const ScanInfo& scan, InputKind input, Range rows);

  // What load() takes on the host while it runs.
  Index averaging_bytes() const { return averaging_bytes_; }

  // Reads the rows of every flat and dark, and keeps the averages. Series that cannot be right are left out with a
  // warning; if none is left, it throws. `queue` is one of the arena's device.
  void load(Backend& queue, const Source& source, Average average, const Machine& machine, const Observer& observer);

  FlatMix mix_for(Index projection) const;
  // These raw rows of some projections, with their references.
  RawBatch batch_of(const AnyConstView& values, Range rows, const FlatMix* mixes, Range counted_rows) const {
    const Range own = rows.shifted(-rows_.begin);
    return {values, dark_.rows(own), beam_.rows(own), mixes, counted_rows.shifted(-rows.begin)};
  }

 private:
  Range rows_;
  Allocation<float> images_;  // Empty for neutral ones.
  Index averaging_bytes_ = 0;
  View<const float> dark_, beam_;
  std::vector<double> positions_{0};  // Of each series in use.
};

}  // namespace hst
