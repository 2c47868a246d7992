// Flats and darks, averaged and ready for the correction.
#pragma once

#include "engine/references/flat_course.hpp"
#include "filters/stages/chain_runner.hpp"
#include "hst/observer.hpp"
#include "hst/source.hpp"

namespace hst {

class References {
 public:
  // Room for these rows. Other input than counts gets neutral ones, which need none unless pixels are listed as bad.
  References(Arena& arena, const ScanInfo& scan, InputKind input, Range rows);

  // What load() takes on the host while it runs.
  Index averaging_bytes() const { return averaging_bytes_; }

  // Reads the rows of every flat and dark, and keeps the averages. Series that cannot be right are left out with a
  // warning; if none is left, it throws. With `repairs` it looks for more bad pixels than the dead ones. The source's
  // monitor is trusted. `queue` is one of the arena's device.
  void load(Backend& queue, const Source& source, Average average, bool repairs, const Machine& machine,
            const Observer& observer);

  FlatMix mix_for(Index projection) const { return course_.mix_for(projection); }
  // These raw rows of some projections, with their references.
  RawBatch batch_of(const AnyConstView& values, Range rows, const FlatMix* mixes, Range counted_rows) const {
    const Range own = rows.shifted(-rows_.begin);
    return {values, dark_.rows(own), beam_.rows(own), mixes, counted_rows.shifted(-rows.begin)};
  }

 private:
  Range rows_;
  bool has_flats_;
  Allocation<float> images_;  // Empty for neutral ones.
  Index averaging_bytes_ = 0;
  View<const float> dark_, beam_;
  FlatCourse course_;
};

}  // namespace hst
