// The iterative methods, slab by slab. Where rays leave their slices, the volume is solved whole, and its slabs are cut
// from that.
#pragma once

#include "engine/methods/intake.hpp"
#include "filters/project/driver.hpp"

namespace hst {

struct IterativeSpec {
  SolverSpec solver;  // With the whole volume that is solved for, and without a projector.
  IntakeSpec intake;
  Projector wish = Projector::automatic;
  // The part of that volume that is wanted: a region of each slice, and the place of slice 0.
  Range rows, columns;
  Index first_slice = 0;
  double voxel_length = 1;

  // For a solve of this many upright slices, or else of the whole volume.
  Approach approach(const DeviceInfo& device, Index slices) const;
  SolverSpec solver_for(const Plan& plan, Index slices) const;
};

class Iterative final : public Method {
 public:
  explicit Iterative(IterativeSpec spec) : spec_(std::move(spec)) {}

  const IterativeSpec& spec() const { return spec_; }

  MethodTraits traits() const override;
  Range rows_for(const Steps& slices) const override;
  Approach approach(const DeviceInfo& device, Index planes_together, bool in_order) const override;
  MethodStep bind(const Plan& plan, Arena& arena) const override;
  std::string text(const Plan& plan) const override;

 private:
  class Bound;

  bool is_upright() const { return spec_.solver.pair.upright; }
  // Slices on each side of a slab that are solved with it, and dropped.
  Index halo() const;

  IterativeSpec spec_;
};

}  // namespace hst
