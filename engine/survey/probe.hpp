// Looks at small parts of a scan on the host. What it sees does not depend on the machine, the budget or the slices.
#pragma once

#include <functional>
#include <optional>

#include "engine/references/odd_frames.hpp"
#include "filters/device/machine.hpp"
#include "hst/choices.hpp"
#include "hst/observer.hpp"

namespace hst {

// A scan's rows in stretches of this many columns.
inline constexpr Index stretch_columns = 32;

class Probe {
 public:
  // The machine must outlive it. The observer is only asked whether to stop.
  Probe(InputKind input, const Machine& machine, const Observer& observer)
      : input_(input), machine_(machine), observer_{.should_stop = observer.should_stop} {}

  InputKind input() const { return input_; }

  std::vector<Sketch> sketches(const Source& scan, Reference kind) const;

  // The mean of one flat above one dark in each stretch, as [row][stretch]. Pixels that are marked or listed as bad
  // count as 0, and others count as 1 if there are no flats to use.
  std::vector<std::vector<float>> beam_map(const Source& scan) const;

  // For each row, the one value that all its pixels have in two projections, if they have but one. Infinity stands for
  // marked and not finite.
  std::vector<std::optional<float>> frozen_rows(const Source& scan) const;

  // Calls `look(position, values)` from many threads, with these rows of each projection after the flat correction.
  using Look = std::function<void(Index position, View<const float> values)>;
  void look_at(const Source& scan, const std::vector<Index>& projections, std::vector<Index> rows, const Look& look,
               Average average = Average::mean) const;

  // With as many threads as may take these bytes each.
  void for_each(Index tasks, Index bytes, const std::function<void(Index task)>& body) const;

 private:
  InputKind input_;
  const Machine& machine_;
  Observer observer_;
};

}  // namespace hst
