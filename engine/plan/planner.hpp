// How to cut a job into pieces that fit. It asks no device, so tests can plan for any machine.
#pragma once

#include <optional>
#include <vector>

#include "engine/plan/job.hpp"
#include "filters/geometry/angles.hpp"
#include "filters/project/backprojector.hpp"
#include "filters/stages/ramp.hpp"
#include "filters/stages/stripes/stripes.hpp"

namespace hst {

struct Machine {
  DeviceInfo device;
  Index host_bytes = 0;
  Index device_bytes = 0;  // Ignored for the CPU, whose buffers come out of the host's budget.
  int threads = 1;
};

// Planes of the product that are on the device together.
struct Slab {
  Range planes;
  RowChain rows;
};

// Raw rows that are read once, for one slab or several in a row.
struct Band {
  Range rows;
  std::vector<Slab> slabs;
};

// Each slab is built from batches of projections. A batch of a band's rows, as the scan stores them, is a load.
struct Plan {
  std::vector<Band> bands;
  AngleGroups groups;  // Positions in the job's projections.
  Index groups_a_batch = 0;
  Index slab_planes = 0, band_rows = 0;  // The most.
  Index load_slots = 0, slab_slots = 0;
  Range reference_rows;

  // Each reader and writer moves pieces through a buffer of its own.
  int readers = 0, writers = 0;
  Index read_piece_bytes = 0, write_piece_bytes = 0;

  Index work_buffers = 0, work_floats = 0;  // Stages pass a batch between one or two of these.
  std::optional<StripeSpec> stripes;
  std::optional<PhaseSpec> phase;
  std::optional<RampSpec> ramp;
  std::optional<BackprojectorSpec> projector;

  Index host_bytes = 0, device_bytes = 0;  // For the CPU, the first includes the second.

  Index batch_size() const { return groups_a_batch * groups.symmetry.members; }
  Index batch_count() const { return ceil_div(groups.count(), groups_a_batch); }
  // In the order that the projector wants. An absent member is AngleGroups::absent.
  std::vector<Index> batch(Index number) const;
  Index slab_count() const;
};

// What `auto` stands for, with this many slices backprojected together.
Projector fastest_projector(const DeviceInfo& device, const Settings& settings, bool upright, Index slices);

// Empty if not even one plane fits.
std::optional<Plan> try_plan(const Job& job, const Machine& machine);

// Then it throws, with the bytes needed and the option that gives them.
Plan make_plan(const Job& job, const Machine& machine);

}  // namespace hst
