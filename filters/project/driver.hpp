// The one place that turns a geometry into calls of a projector: for scans, searches, live volumes and the library.
#pragma once

#include <optional>

#include "filters/device/arena.hpp"
#include "filters/geometry/geometry.hpp"
#include "filters/project/backprojector.hpp"
#include "filters/project/unwind.hpp"

namespace hst {

struct ProjectorWish {
  Projector projector = Projector::automatic;
  std::optional<Index> burst;
};

// The projector that was asked for, or the fastest for this many slices together; the sizes are left to the caller.
// One that cannot do the work is a UsageError.
BackprojectorSpec choose_projector(const DeviceInfo& device, const ProjectorWish& wish, bool upright, Index slices);

// Some rows of some of a geometry's projections.
struct ProjectionBatch {
  View<const float> values;
  std::span<const Index> positions;   // In the geometry. AngleGroups::absent marks a projection of zeros.
  Index first_row = 0, row_step = 1;  // Only an upright projector takes a step.
};

// Each plane has its own axis, which takes the place of the geometry's.
struct PlaneStack {
  Grid grid;
  std::span<const Plane> planes;
  View<float> values;
};

class ProjectorDriver {
 public:
  // With a window, the turns of a helix share their weights. An upright projector takes a helix only then.
  ProjectorDriver(Arena& arena, Geometry geometry, BackprojectorSpec spec,
                  const std::optional<TurnWindow>& window = {});

  // Sets the planes to the sum over the batch times `scaling`, or adds that. It only joins the queue.
  void run(const ProjectionBatch& batch, const PlaneStack& stack, bool cumulate, float scaling = 1,
           const std::stop_token& stop = {}) const;

 private:
  void run_orbit(const ProjectionBatch& batch, Backprojection job) const;
  void run_unwound(const ProjectionBatch& batch, Backprojection job) const;
  void run_by_poses(const ProjectionBatch& batch, Backprojection job) const;

  Backend* backend_;
  Geometry geometry_;
  std::optional<TurnWindow> window_;
  Backprojector* projector_ = nullptr;
  Allocation<float> unwound_;
  Allocation<LiftedView> lifts_;
};

}  // namespace hst
