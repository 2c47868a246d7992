// How one pass is cut into pieces that fit a machine. docs/architecture.md has the picture.
#pragma once

#include <optional>
#include <vector>

#include "engine/job/delivery.hpp"
#include "filters/device/arena.hpp"
#include "filters/project/backprojector.hpp"

namespace hst {

// What a method chooses before the work is cut.
struct Approach {
  AngleGroups groups;                          // The order of the job's projections. A batch holds whole groups.
  std::optional<BackprojectorSpec> projector;  // Without its sizes.
  // A larger batch gains nothing, and a smaller one starts the pipeline sooner.
  Index batch_bytes = 512 * mib, least_batch = 0, most_batch = INT64_MAX;
};

// Slots on the device, and the threads that fill or empty them piece by piece.
struct Ring {
  Index slots = 0, slot_bytes = 0;
  int threads = 0;
  Index piece_bytes = 0;
  bool staged = true;    // Pieces pass through a buffer of each thread's own. The CPU can do without.
  bool decodes = false;  // Each thread has room for a piece of coded blocks on the device too.
};

struct Plan {
  Machine machine;  // One device's share.
  Approach approach;
  Index groups_a_batch = 0;
  Index slab_planes = 0, band_rows = 0;  // The most.
  std::vector<Index> most_rows;          // Of any slab, in the order of ChainRows.
  Ring loads, slabs;
  Footprint footprint;  // With the references.
  Delivery delivery;    // What the device does of the job's.

  Index batch_size() const { return groups_a_batch * approach.groups.symmetry.members; }
  Index batch_count() const { return ceil_div(approach.groups.count(), groups_a_batch); }

  // Positions in the job's projections, in the order that the projector wants. Some may be AngleGroups::absent.
  std::vector<Index> batch(Index number) const {
    return approach.groups.by_member(Range{0, approach.groups.count()}.piece(number, groups_a_batch));
  }

  // A table with `value_of(position)` for each projection of each batch in turn. Absent ones get T{}.
  template <class T, class ValueOf>
  Allocation<const T> table_by_batch(Arena& arena, const ValueOf& value_of) const {
    return arena.upload<T>(std::ssize(approach.groups.members), [&] {
      std::vector<T> table;
      for (Index number = 0; number < batch_count(); ++number)
        for (const Index position : batch(number))
          table.push_back(position == AngleGroups::absent ? T{} : value_of(position));
      return table;
    });
  }
};

}  // namespace hst
