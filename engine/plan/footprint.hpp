// The buffers that one way of cutting a job needs.
#pragma once

#include "engine/plan/planner.hpp"

namespace hst {

// Stages that pass their data many times take it in tiles. These sizes are the fastest measured.
inline constexpr Index gpu_ramp_tile_bytes = 24 * mib, gpu_phase_tile_bytes = 256 * mib, gpu_stripe_tile_bytes = gib;
Index tile_bytes(const Machine& machine, Index on_a_gpu);

// The most rows that any slab has at each stage.
struct RowCounts {
  Index raw = 0, binned = 0, turned = 0, working = 0;
};

RowCounts most_rows(const Job& job, Index slab_planes);

// From the plan's slab_planes, band_rows, groups_a_batch, slots and choice of projector, fills in the rest, apart from
// the bands.
void size_buffers(Plan& plan, const Job& job, const RowCounts& rows, const Machine& machine);

Index load_bytes(const Plan& plan, const Job& job);
Index slab_bytes(const Plan& plan, const Job& job, SampleType type);

}  // namespace hst
