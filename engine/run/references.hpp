// Flats and darks, averaged and ready for the correction.
#pragma once

#include <vector>

#include "engine/plan/planner.hpp"
#include "filters/stages/correct.hpp"

namespace hst {

class References {
 public:
  // Reads these rows of every flat and dark, and keeps the averages on the device. Series that cannot be right are left
  // out with a warning; if none is left, it throws. Other input than counts needs none, and gets neutral ones.
  References(Backend& backend, const Source& source, const Settings& settings, Range rows, const Machine& machine,
             const Observer& observer);

  Range rows() const { return rows_; }
  View<const float> dark(Range rows) const { return dark_.rows(rows.shifted(-rows_.begin)); }
  View<const float> beam(Range rows) const { return beam_.rows(rows.shifted(-rows_.begin)); }
  FlatMix mix_for(Index projection) const;

 private:
  Range rows_;
  Buffer images_;
  View<const float> dark_, beam_;
  std::vector<double> positions_;  // Of each series in use.
};

}  // namespace hst
