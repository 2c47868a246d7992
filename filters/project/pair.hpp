// The transform from a volume to its line integrals, and its transpose. Neither has angular weights or a filter.
#pragma once

#include <optional>

#include "filters/project/driver.hpp"
#include "filters/project/forward.hpp"

namespace hst {

struct PairSpec {
  Detector detector;
  Geometry geometry;
  Index side = 0, depth = 0;  // Of the volume, which is centred on the axis.
  // Plane s of any volume is then row s of its projections, and `depth` is the most in one call.
  bool upright = false;
  Projector projector = Projector::exact;
  bool portable = false;
  // Else the transpose of any other pair is plain backprojection: several times as fast, and right only for smooth
  // data.
  bool matched = true;
  // If not 0, the arrays are in staging memory, and pass through two buffers of about this size on the device.
  Index relay_bytes = 0;

  Shape volume() const { return {depth, side, side}; }
  Shape projections() const { return {geometry.count(), upright ? depth : detector.rows, detector.columns}; }
};

// Both calls only join the queue, and repeat bit for bit. Projections are [projection][row][column], with any strides.
class ProjectorPair {
 public:
  ProjectorPair(Arena& arena, PairSpec spec);

  const PairSpec& spec() const { return spec_; }

  // After a stop, the result is unfinished.
  void forward(View<const float> volume, View<float> projections, const std::stop_token& stop = {}) const;
  void adjoint(View<const float> projections, View<float> volume, const std::stop_token& stop = {}) const;

 private:
  // Some slices of the volume, and some of the projections.
  struct Part {
    Index first_slice, first_view;
    std::stop_token stop;
  };
  void plan_bursts(Arena& arena);
  ViewRays rays_of(Index view) const;
  void add_rays(View<const float> volume, View<float> projections, const Part& part) const;
  void add_transpose(View<const float> projections, View<float> volume, const Part& part) const;
  void add_groups(View<const float> projections, const PlaneStack& stack, const std::stop_token& stop) const;
  void gather(View<const float> projections, View<float> volume, const Part& part) const;
  double z_of(Index slice) const;

  Backend* backend_;
  PairSpec spec_;
  Index slab_planes_, batch_size_, burst_ = 0;
  ForwardProjector* forward_ = nullptr;
  std::optional<ProjectorDriver> backprojector_;
  AngleGroups groups_;                            // Projections that share texels.
  std::vector<int> axes_;                         // For each projection, as in ViewRays.
  Allocation<const ViewRays> rays_, first_rays_;  // Of each projection, and of each group's first.
  Allocation<const Index> members_;
  Allocation<float> staged_, slab_, batch_;
  Allocation<float> picked_;  // Some projections on their way back.
};

}  // namespace hst
