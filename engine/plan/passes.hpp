// All passes of a reconstruction, as a pure function of its jobs and the machine. --dry-run prints what a run follows.
#pragma once

#include "engine/job/job.hpp"

namespace hst {

// Blocks taller than this are decoded by several slabs.
inline bool has_tall_blocks(const ScanInfo& scan) { return scan.block_rows > 64; }

// What lasts from the first pass over a scan to the last.
struct Kept {
  Range reference_rows;
  Index cached_rows = 0;  // Decoded, in host memory: all or none.
  Machine machine;        // Less that cache.
};

struct Pass {
  Job job;
  Plan plan;
  Index devices = 1;
  Index cached_rows = 0;  // Decoded, in host memory, for this pass alone.
};

// A stage that needs all projections gets a pass of its own, where whole sinograms and a slab's rows do not fit the
// device together or where slabs would repeat its work. Its result waits in a store.
struct StorePass {
  Pass pass;
  bool in_memory = false;  // Else in a file.

  Index bytes() const { return pass.job.shape().size() * bytes_of<float>; }
};

// Those of one job.
struct Passes {
  std::optional<StorePass> store;
  Pass last;
  Footprint peak;  // On the first device: the largest of each kind.
};

// A job that cannot fit is refused here.
Passes plan_passes(const Job& job, const Kept& kept);

struct RunPlan {
  Kept kept;
  bool finds_axis = false;  // Its passes depend on what it sees, and are planned on the way, within `kept.machine`.
  std::optional<Passes> range;
  Passes volume;
  std::optional<Passes> strength;  // It comes first.
  Index parts = 1;                 // Each has passes like `volume`, which are planned when they are due.
  bool finds_noise_alone = false;  // In the pass `range`.
};

// `kept` does not depend on the axis that a search finds, so a plan from before the search serves until then.
RunPlan plan_run(const Job& volume, const std::optional<Job>& range, bool searches, const Machine& machine,
                 const std::optional<Job>& strength = {});

}  // namespace hst
